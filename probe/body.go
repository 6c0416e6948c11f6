package probe

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/probe/observation"
)

var errEncoding = errors.New("the reply's encoding cannot be read")

// body is a reply's content, decompressed and in UTF-8.
type body struct {
	*bufio.Reader
	meter *meter
	// compressed is nil for a reply that is not.
	compressed *decompressor
}

// open starts on a response's body, and records what kind of content it is.
// The bytes decide, since Content-Type is often wrong. The error is io.EOF if
// there is nothing but white space.
func (w *web) open(resp *response, rep *reply) (body, error) {
	source, err := decompress(w.wireMeter(resp.raw), resp)
	if err != nil {
		return body{}, err
	}
	b := body{meter: w.meter(source)}
	b.compressed, _ = source.(*decompressor)
	b.Reader = w.pool.bodyReader(b.meter)
	declared := declaredContent(resp)
	if declared == observation.EventStream {
		rep.Content = declared
	}
	first, err := b.skipPreamble(rep)
	if err != nil {
		return b, err
	}
	switch {
	case first == '{' || first == '[':
		rep.Content = observation.JSON
	case first == 0x1F && b.startsWith("\x1F\x8B"):
		return b, errEncoding // gzip within gzip, or undeclared
	case first == '<':
		rep.Content = observation.HTML
	case declared == observation.EventStream || b.startsWithField():
		rep.Content = observation.EventStream
	default:
		rep.Content = observation.Text
	}
	return b, nil
}

func declaredContent(resp *response) observation.Content {
	mediaType, _, _ := strings.Cut(resp.header.Get("Content-Type"), ";")
	switch strings.ToLower(strings.TrimSpace(mediaType)) {
	case "application/json":
		return observation.JSON
	case "text/event-stream":
		return observation.EventStream
	}
	return ""
}

// skipPreamble passes over a byte order mark and white space, and peeks at the next byte.
func (b body) skipPreamble(rep *reply) (byte, error) {
	for {
		head, err := b.Peek(1)
		if err != nil {
			return 0, err
		}
		switch first := head[0]; {
		case first == ' ' || first == '\t' || first == '\r' || first == '\n':
			_, _ = b.Discard(1)
		case first == 0xEF && b.startsWith("\xEF\xBB\xBF"):
			rep.note(observation.ByteOrderMark)
			_, _ = b.Discard(3)
		case first >= 0xFE && (b.startsWith("\xFF\xFE") || b.startsWith("\xFE\xFF")):
			rep.note(observation.NotUTF8)
			encoded, err := io.ReadAll(b)
			if err != nil {
				return 0, err
			}
			decoded, err := file.Decode(encoded)
			if err != nil {
				return 0, errEncoding
			}
			b.Reset(bytes.NewReader(decoded))
		default:
			return first, nil
		}
	}
}

func (b body) startsWith(prefix string) bool {
	head, _ := b.Peek(len(prefix))
	return string(head) == prefix
}

func (b body) startsWithField() bool {
	return b.startsWith(":") || b.startsWith("id:") || b.startsWith("data:") || b.startsWith("event:") || b.startsWith("retry:")
}
