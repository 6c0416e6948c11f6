package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/mcplookout/lookout/attest"
)

const (
	// BundleFormat is the format field of every [Bundle].
	BundleFormat = bundlePrefix + "1"
	bundlePrefix = "lookout-bundle/v"
)

// Bundle is one signed run with all that is needed to judge it again.
type Bundle struct {
	Format   string          `json:"format"`
	Envelope attest.Envelope `json:"envelope"`
	// Observation is the record whose canonical form has the payload's observation_digest.
	Observation json.RawMessage `json:"observation"`
	// Bodies holds each message that the observation names, by its digest.
	Bodies map[string]Body `json:"bodies"`
	// Baseline is the saved tool list that has the payload's baseline_digest, if it states one.
	Baseline Body `json:"baseline"`
	// Proof is nil for a run that was not in the log yet.
	Proof *attest.Proof `json:"proof"`
}

// WriteJSON writes what json.Marshal gives, one body at a time, and so with a fraction of its memory.
func (b *Bundle) WriteJSON(w io.Writer) (err error) {
	write := func(text []byte, failure error) {
		if err = cmp.Or(err, failure); err == nil {
			_, err = w.Write(text)
		}
	}
	literal := func(text string) { write([]byte(text), nil) }
	literal(`{"format":`)
	write(json.Marshal(b.Format))
	literal(`,"envelope":`)
	write(json.Marshal(b.Envelope))
	literal(`,"observation":`)
	write(json.Marshal(b.Observation))
	literal(`,"bodies":{`)
	for i, digest := range slices.Sorted(maps.Keys(b.Bodies)) {
		if i > 0 {
			literal(",")
		}
		write(json.Marshal(digest))
		literal(":")
		write(b.Bodies[digest].MarshalJSON())
	}
	literal(`},"baseline":`)
	write(b.Baseline.MarshalJSON())
	literal(`,"proof":`)
	write(json.Marshal(b.Proof))
	literal("}")
	return err
}

// Body is exact bytes. Its JSON is a string where the bytes are UTF-8, so that people can read a
// bundle, unless it is long and escapes would make it longer than base64; otherwise it is
// {"base64": "…"}. A nil Body is null.
type Body []byte

const shortBody = 16 << 10

type binaryBody struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (b Body) MarshalJSON() ([]byte, error) {
	switch {
	case b == nil:
		return []byte("null"), nil
	case utf8.Valid(b) && (len(b) <= shortBody || escapes(b) <= len(b)/3):
		return json.Marshal(string(b))
	}
	return json.Marshal(binaryBody{b})
}

// escapes counts the bytes that a JSON string may add. With up to five for a character, a server
// could otherwise make a bundle too large to read back.
func escapes(text []byte) (added int) {
	for _, r := range string(text) {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
			added++
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029':
			added += 5
		}
	}
	return added
}

// UnmarshalJSON implements [json.Unmarshaler].
func (b *Body) UnmarshalJSON(data []byte) error {
	var text *string
	if json.Unmarshal(data, &text) == nil {
		if *b = nil; text != nil {
			*b = append(Body{}, *text...)
		}
		return nil
	}
	var binary binaryBody
	if json.Unmarshal(data, &binary) != nil || binary.Base64 == nil {
		return errors.New(`a body is neither a string nor {"base64": "…"}`)
	}
	*b = binary.Base64
	return nil
}
