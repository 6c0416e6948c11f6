package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Read returns the text of a file, or of standard input for "-", as UTF-8 without a byte order
// mark. A file of more than limit bytes is refused. Every error names the file.
func Read(path string, limit int64) ([]byte, error) {
	text, err := read(path, limit)
	if err == nil {
		return text, nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return nil, fmt.Errorf("reading %s: %w", Name(path), err)
}

// Parse hands the text that Read gives to parse, whose error then names the file too.
func Parse[T any](path string, limit int64, parse func([]byte) (T, error)) (parsed T, err error) {
	text, err := Read(path, limit)
	if err != nil {
		return parsed, err
	}
	if parsed, err = parse(text); err != nil {
		err = fmt.Errorf("%s: %w", Name(path), err)
	}
	return parsed, err
}

// Name is what a message calls the file at path.
func Name(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

func read(path string, limit int64) ([]byte, error) {
	file := os.Stdin
	if path != Stdin {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %s", size(limit))
	}
	return Decode(data)
}

func size(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}

// Decode turns a file's bytes into UTF-8 without a byte order mark. Line ends are kept. It reads
// UTF-8, and UTF-16 that has a mark; anything else is refused, since a guess would change the text.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	if !bytes.Equal(EncodeLike(data, text), data) { // the decoder has replaced what it could not read
		return nil, errors.New("it starts as UTF-16, but is cut short or damaged; save the file as UTF-8")
	}
	return bytes.TrimLeft(text, "\uFEFF"), nil
}

// EncodeLike turns text back into the encoding of the file that Decode was given, with its byte
// order mark if it had one.
func EncodeLike(original, text []byte) []byte {
	for mark, encoding := range encodings {
		if bytes.HasPrefix(original, []byte(mark)) {
			text, _ = encoding.NewEncoder().Bytes(text) // each can encode any text
		}
	}
	return text
}

var encodings = map[string]encoding.Encoding{
	"\uFEFF":   unicode.UTF8BOM,
	"\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}
