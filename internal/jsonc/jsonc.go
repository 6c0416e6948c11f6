// Package jsonc reads and edits JSON with comments and trailing commas, as editors save settings.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// The parser recurses and keeps about 100 bytes for each value, so both are bounded beforehand.
const (
	maxDepth  = 200
	maxValues = 400_000
)

// SyntaxError says where a text stops being JSON. It never quotes a value, which may be a secret.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse returns the syntax tree of text, whose offsets index text. The tree has no value when text
// holds only comments and white space. The error is a *SyntaxError.
func Parse(text []byte) (hujson.Value, error) {
	empty, err := survey(text)
	if err != nil {
		return hujson.Value{}, err
	}
	// The parser wants a line end after a last comment, and some value.
	ending := "\n"
	if empty {
		ending += "null"
	}
	root, err := hujson.Parse(append(slices.Clip(text), ending...))
	switch {
	case err != nil:
		return hujson.Value{}, explain(err, text)
	case empty:
		return hujson.Value{}, nil
	}
	return root, nil
}

// Field returns the value of an object's field, or nil. Of a repeated name the last counts.
func Field(object *hujson.Object, name string) *hujson.Value {
	for i, field := range slices.Backward(object.Members) {
		if Name(field) == name {
			return &object.Members[i].Value
		}
	}
	return nil
}

// Name returns a field's name.
func Name(field hujson.ObjectMember) string {
	literal, _ := field.Name.Value.(hujson.Literal)
	return literal.String()
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// survey holds text to the limits, and reports whether it has no value at all.
func survey(text []byte) (empty bool, err error) {
	empty = true
	depth, values := 0, 0
	for at := 0; at < len(text); at++ {
		switch rest := text[at:]; rest[0] {
		case ' ', '\t', '\r', '\n':
			continue
		case '/':
			if length := commentLength(rest); length > 0 {
				at += length - 1
				continue
			}
			// The parser stops here at the latest.
			return false, nil
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
			values++
		case '}', ']':
			depth--
		case ',', ':':
			values++
		}
		empty = false
		switch {
		case depth > maxDepth:
			return false, &SyntaxError{lineAt(text, at), fmt.Sprintf("nested more than %d levels deep", maxDepth)}
		case values > maxValues:
			return false, &SyntaxError{lineAt(text, at), fmt.Sprintf("more than %d values", maxValues)}
		}
	}
	return empty, nil
}

// commentLength measures the comment that starts text. An unclosed block is left for the parser to name.
func commentLength(text []byte) int {
	var end string
	switch {
	case bytes.HasPrefix(text, []byte("//")):
		end = "\n"
	case bytes.HasPrefix(text, []byte("/*")):
		end = "*/"
	default:
		return 0
	}
	if at := bytes.Index(text[2:], []byte(end)); at >= 0 {
		return 2 + at + len(end)
	}
	if end == "\n" {
		return len(text)
	}
	return 0
}

// explain takes the line from the parser's error, which has it only as text, and drops the value
// that the parser quotes after a colon.
func explain(err error, text []byte) *SyntaxError {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return &SyntaxError{lineAt(text, len(bytes.TrimRight(text, " \t\r\n"))), "the file ends before every bracket, string and comment is closed"}
	}
	line, column := 1, 1
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
	message, _, _ := strings.Cut(errors.Unwrap(err).Error(), ": ")
	return &SyntaxError{line, fmt.Sprintf("%s, at column %d", message, column)}
}
