package probe

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/mcplookout/lookout/probe/internal/diagnose"
	"github.com/mcplookout/lookout/probe/observation"
)

// decompressor knows where the compressed data ends, which Content-Length may get wrong: some
// servers declare the length before compression.
type decompressor struct {
	wire    *meter
	source  *bufio.Reader
	decoder io.Reader
	// declared is the Content-Length, or -1, and decoded counts what has been read.
	declared, decoded int
	// ended is set at the end of a compressed stream, and cut if the body ends within one.
	ended, cut bool
}

func decompress(wire *meter, resp *response) (io.Reader, error) {
	encoding := strings.ToLower(strings.TrimSpace(resp.header.Get("Content-Encoding")))
	switch encoding {
	case "gzip", "x-gzip", "deflate":
	default:
		if diagnose.NamesCompression(encoding) {
			return nil, errEncoding
		}
		return wire, nil
	}
	d := &decompressor{wire: wire, source: bufio.NewReader(wire), declared: int(resp.length)}
	magic, err := d.source.Peek(2)
	switch {
	case err != nil:
	case magic[0] == 0x1F && magic[1] == 0x8B:
		err = d.beginGzip(new(gzip.Reader))
	case encoding != "deflate":
		return d.source, nil // a proxy has decompressed it and left the header
	case magic[0]&0x0F == 8 && (int(magic[0])<<8|int(magic[1]))%31 == 0:
		d.decoder, err = zlib.NewReader(d.source)
	default:
		d.decoder = flate.NewReader(d.source)
	}
	return d, err
}

// beginGzip reads one stream at a time. Otherwise gzip holds back the end of each until it has seen what follows.
func (d *decompressor) beginGzip(z *gzip.Reader) error {
	err := z.Reset(d.source)
	z.Multistream(false)
	d.decoder, d.ended = z, false
	return err
}

func (d *decompressor) Read(p []byte) (int, error) {
	for {
		if d.ended {
			if d.decoded == d.declared && d.source.Buffered() == 0 {
				return 0, io.EOF // that is what the length was of
			}
			if _, err := d.source.Peek(1); err != nil {
				return 0, err
			}
			z, isGzip := d.decoder.(*gzip.Reader)
			if !isGzip {
				return 0, io.EOF
			}
			if err := d.beginGzip(z); err != nil {
				return 0, err
			}
		}
		n, err := d.decoder.Read(p)
		d.decoded += n
		if d.ended, d.cut = errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF); !d.ended {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
	}
}

// checkLength records a compressed reply that ends before or after its Content-Length.
func (b body) checkLength(resp *response, rep *reply) {
	d := b.compressed
	if d == nil || d.declared < 0 {
		return
	}
	if rep.answered() {
		_ = resp.conn.SetReadDeadline(time.Now().Add(drainTime))
		_, _ = io.CopyN(io.Discard, d, 64<<10)
	}
	if d.ended && d.wire.read < d.declared || d.cut && d.wire.read == d.declared {
		rep.note(observation.WrongLength)
		resp.reusable = false
	}
}
