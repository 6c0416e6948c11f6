package probe

import (
	"bufio"
	"bytes"
	"errors"
	"time"

	"github.com/mcplookout/lookout/probe/internal/wire"
)

var errLengthFraming = errors.New("the messages are framed by Content-Length")

// lineEndTime is how long the end of a line may lag behind a message that follows a header.
const lineEndTime = time.Second

// lineReader reads a stdio server's output. It tells the framing of language servers, whose messages
// end no line, from a log that merely shows headers.
type lineReader struct {
	source *bufio.Reader
	// inHeader is set from a Content-Length line on, and afterHeader by the blank line that follows.
	inHeader, afterHeader bool
}

// next returns a line without the white space round it.
func (r *lineReader) next() ([]byte, error) {
	start, err := r.framedMessage()
	if err != nil {
		return start, err
	}
	line, err := r.source.ReadBytes('\n')
	if start != nil {
		line = append(start, line...)
	}
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xEF\xBB\xBF")))
	name, _, isField := bytes.Cut(line[:min(len(line), 32)], []byte(":"))
	r.afterHeader = r.inHeader && len(line) == 0
	r.inHeader = isField && (bytes.EqualFold(name, []byte("Content-Length")) || r.inHeader && bytes.EqualFold(name, []byte("Content-Type")))
	return line, err
}

// framedMessage reads the JSON that follows a header, if any does. It fails for a message that a
// client, which reads lines, would never get.
func (r *lineReader) framedMessage() ([]byte, error) {
	if !r.afterHeader {
		return nil, nil
	}
	if first, _ := r.source.Peek(1); string(first) != "{" {
		return nil, nil
	}
	text, err := wire.NextJSON(r.source)
	if err == nil && bytes.Contains(text, []byte(`"jsonrpc"`)) && (bytes.ContainsRune(text, '\n') || !r.atLineEnd()) {
		return nil, errLengthFraming
	}
	return text, err
}

// atLineEnd leaves the source unusable if it reports false. Its goroutine then ends with the process.
func (r *lineReader) atLineEnd() bool {
	ends := make(chan bool, 1)
	go func() {
		next, _ := r.source.Peek(1)
		ends <- len(bytes.TrimSpace(next)) == 0
	}()
	select {
	case ended := <-ends:
		return ended
	case <-time.After(lineEndTime):
		return false
	}
}
