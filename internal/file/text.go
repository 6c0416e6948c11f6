package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf16"
	"unicode/utf8"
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

// Decode turns a file's bytes into UTF-8 without a byte order mark. Line ends are kept.
// Any other encoding is refused, since a guess would silently change the text.
func Decode(data []byte) ([]byte, error) {
	order, err := byteOrder(data)
	if err != nil {
		return nil, err
	}
	if order != nil {
		if data, err = fromUTF16(data, order); err != nil {
			return nil, err
		}
	}
	data = bytes.TrimLeft(data, "\uFEFF")
	if !utf8.Valid(data) {
		line := 1
		for text := range bytes.Lines(data) {
			if !utf8.Valid(text) {
				break
			}
			line++
		}
		return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", line)
	}
	return data, nil
}

// byteOrder recognises UTF-16 by its mark, or by the zero byte of a first character in ASCII.
// It returns nil for anything else.
func byteOrder(data []byte) (binary.ByteOrder, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil, nil
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return nil, errors.New("it is UTF-32; save the file as UTF-8")
	case starts("\x1f\x8b"), starts("PK\x03\x04"):
		return nil, errors.New("it is compressed; unpack it first")
	case starts("\xff\xfe"), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian, nil
	case starts("\xfe\xff"), data[0] == 0 && data[1] != 0:
		return binary.BigEndian, nil
	}
	return nil, nil
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	damaged := errors.New("it looks like UTF-16, but is cut short or damaged; save the file as UTF-8")
	if len(data)%2 != 0 {
		return nil, damaged
	}
	text := make([]byte, 0, len(data)/2)
	for ; len(data) > 0; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if data = data[2:]; len(data) == 0 {
				return nil, damaged
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return nil, damaged
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return text, nil
}
