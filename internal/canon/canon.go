// Package canon reads JSON as JavaScript does and writes it in the canonical form nfc-jcs/v1:
// every string and key in Unicode NFC, then serialised by RFC 8785.
package canon

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gowebpki/jcs"
)

// Name identifies the canonical form in signed payloads.
const Name = "nfc-jcs/v1"

// Digest returns "sha256:" and the lower-case hex SHA-256 of the parts, one after another.
func Digest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// Canonicalize returns the canonical form of a JSON text. The error is an *Error.
func Canonicalize(text []byte) ([]byte, error) {
	v, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return v.AppendCanonical(make([]byte, 0, len(text)))
}

// Marshal returns the canonical form of a Go value, as encoding/json sees it.
// Numbers are doubles, so an integer beyond 2^53 belongs in a string.
func Marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding JSON: %w", err)
	}
	return Canonicalize(text)
}

// AppendCanonical appends the canonical form of v; a missing value is written as null. An array
// that is the value of a field named in sets, at any depth, is sorted by the bytes of its
// elements' canonical text. The error is an *Error.
func (v Value) AppendCanonical(dst []byte, sets ...string) ([]byte, error) {
	w := writer{out: dst, sets: sets}
	if err := w.value(v, false); err != nil {
		return nil, err
	}
	return w.out, nil
}

type writer struct {
	out  []byte
	sets []string
}

type sortedField struct {
	key   string
	value *Value
}

func (w *writer) value(v Value, isSet bool) *Error {
	v = v.Unfolded()
	if v.node != nil && v.node.flaw != "" {
		return &Error{Reason: v.node.flaw}
	}
	switch v.Kind() {
	case String:
		w.out = AppendString(w.out, nfc(v.Text()))
	case Number:
		f, _ := v.Float()
		text, err := jcs.NumberToJSON(f)
		if err != nil {
			return &Error{Reason: NonFiniteNumber}
		}
		w.out = append(w.out, text...)
	case Array:
		return w.array(v.Items(), isSet)
	case Object:
		return w.object(v.Fields())
	case Bool:
		w.out = append(w.out, v.raw...)
	case Null, Missing:
		w.out = append(w.out, "null"...)
	}
	return nil
}

func (w *writer) array(items []Value, isSet bool) *Error {
	w.out = append(w.out, '[')
	first := len(w.out)
	var elements [][]byte
	if isSet && len(items) > 1 {
		elements = make([][]byte, len(items))
	}
	for i, item := range items {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		start := len(w.out)
		if err := w.value(item, false); err != nil {
			err.Path = JoinPath(IndexPath("", i), err.Path)
			return err
		}
		if elements != nil {
			elements[i] = bytes.Clone(w.out[start:]) // or it would keep each buffer that out has outgrown
		}
	}
	slices.SortFunc(elements, bytes.Compare)
	copy(w.out[first:], bytes.Join(elements, []byte(",")))
	w.out = append(w.out, ']')
	return nil
}

func (w *writer) object(sent []Field) *Error {
	fields := slices.Grow(make([]sortedField, 0, fewChildren), len(sent))
	for i := range sent {
		fields = append(fields, sortedField{nfc(sent[i].Key), &sent[i].Value})
	}
	slices.SortFunc(fields, func(a, b sortedField) int { return CompareUTF16(a.key, b.key) })

	w.out = append(w.out, '{')
	for i, m := range fields {
		if i > 0 {
			if m.key == fields[i-1].key {
				return &Error{Reason: KeyCollision, Path: KeyPath("", m.key)}
			}
			w.out = append(w.out, ',')
		}
		w.out = append(AppendString(w.out, m.key), ':')
		if err := w.value(*m.value, slices.Contains(w.sets, m.key)); err != nil {
			err.Path = JoinPath(KeyPath("", m.key), err.Path)
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}
