package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"
)

// Event is one server-sent event that has data.
type Event struct {
	// Name is "message" unless the server named another.
	Name string
	Data []byte
	// Unterminated says that the stream ended before the event's blank line.
	Unterminated bool
}

// EventReader reads an event stream. It never waits for a byte beyond the event
// that it returns, and leaves limits on size to the reader beneath it.
type EventReader struct {
	// LastID and Retry are what a client needs to resume the stream.
	LastID string
	Retry  time.Duration

	source  *bufio.Reader
	line    []byte
	afterCR bool
}

// NewEventReader reads events from source.
func NewEventReader(source *bufio.Reader) *EventReader { return &EventReader{source: source} }

// Next returns the next event with data, which the caller may keep. At the end
// of the stream the error is io.EOF.
func (r *EventReader) Next() (Event, error) {
	event, id := Event{Name: "message"}, r.LastID
	for {
		line, err := r.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return Event{}, err
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			event.Data = append(append(slices.Grow(event.Data, len(value)+1), value...), '\n')
		case "event":
			if name := bytes.TrimSpace(value); len(name) > 0 {
				event.Name = string(name)
			}
		case "id":
			if bytes.IndexByte(value, 0) < 0 {
				id = string(value)
			}
		case "retry":
			if millis, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.Retry = time.Duration(millis) * time.Millisecond
			}
		}
		if len(line) > 0 && err == nil {
			continue
		}
		// Resuming after an event that was cut off would skip it.
		if err == nil {
			r.LastID = id
		}
		if event.Data = bytes.TrimSpace(event.Data); len(event.Data) > 0 {
			event.Unterminated = err != nil
			return event, nil
		}
		if err != nil {
			return Event{}, err
		}
		event = Event{Name: "message"}
	}
}

// readLine returns a line without its LF, CRLF or CR, valid until the next call.
func (r *EventReader) readLine() ([]byte, error) {
	r.line = r.line[:0]
	for {
		chunk, err := buffered(r.source)
		if err != nil {
			return r.line, err
		}
		if r.afterCR {
			if r.afterCR = false; chunk[0] == '\n' {
				_, _ = r.source.Discard(1)
				continue
			}
		}
		end := lineEnd(chunk)
		if end < 0 {
			r.line = append(r.line, chunk...)
			_, _ = r.source.Discard(len(chunk))
			continue
		}
		r.line, r.afterCR = append(r.line, chunk[:end]...), chunk[end] == '\r'
		_, _ = r.source.Discard(end + 1)
		return r.line, nil
	}
}

func lineEnd(chunk []byte) int {
	// In blocks, or a stream that has only one of the two would be searched to its end for each line.
	const block = 256
	for start := 0; start < len(chunk); start += block {
		part := chunk[start:min(start+block, len(chunk))]
		feed := bytes.IndexByte(part, '\n')
		if ret := bytes.IndexByte(part, '\r'); ret >= 0 && (feed < 0 || ret < feed) {
			return start + ret
		}
		if feed >= 0 {
			return start + feed
		}
	}
	return -1
}

// buffered waits for at least one byte, and returns all that have arrived without consuming them.
func buffered(source *bufio.Reader) ([]byte, error) {
	if _, err := source.Peek(1); err != nil {
		return nil, err
	}
	return source.Peek(source.Buffered())
}

// NextJSON returns the bytes up to the bracket that closes the next object or
// array, without waiting for the end of the stream and without validating them.
// On an error it returns what it had read.
func NextJSON(source *bufio.Reader) ([]byte, error) {
	var text []byte
	depth, inString, escaped := 0, false, false
	for {
		chunk, err := buffered(source)
		if err != nil {
			return bytes.TrimSpace(text), err
		}
		for i, b := range chunk {
			switch {
			case escaped:
				escaped = false
			case b == '"':
				inString = !inString
			case inString:
				escaped = b == '\\'
			case b == '{' || b == '[':
				depth++
			case b == '}' || b == ']':
				if depth--; depth <= 0 {
					text = append(text, chunk[:i+1]...)
					_, _ = source.Discard(i + 1)
					return bytes.TrimSpace(text), nil
				}
			}
		}
		text = append(text, chunk...)
		_, _ = source.Discard(len(chunk))
	}
}
