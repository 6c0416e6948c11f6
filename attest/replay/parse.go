package replay

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	// MaxFileBytes leaves room for a run's bodies and a baseline, 32 MiB together, in base64.
	MaxFileBytes = 64 << 20
	// maxValues bounds a file and its payload. A run has some thousands, since bodies are strings.
	maxValues       = 100_000
	maxPayloadBytes = 4 << 20
)

// ParseBundle reads the text of a bundle.
func ParseBundle(data []byte) (*Bundle, error) {
	tree, err := parseObject(data)
	if err != nil {
		return nil, err
	}
	switch format := tree.Get("format"); {
	case format.Text() == BundleFormat:
	case format.Exists():
		return nil, fmt.Errorf("its format is %+.40q, and this version of Lookout reads %s", format.Text(), BundleFormat)
	case tree.Get("payloadType").Exists() || tree.Get("envelope").Exists():
		return nil, errors.New("it is an envelope, not a bundle; use --envelope")
	default:
		return nil, errors.New("it is not a bundle; 'lookout attestation TARGET --bundle FILE' writes one")
	}
	var bundle Bundle
	if err := decode(data, &bundle); err != nil {
		return nil, err
	}
	return &bundle, checkPayloadSize(bundle.Envelope)
}

// ParseEnvelope reads a DSSE envelope, or a document that holds one and perhaps its proof: an
// answer of get_attestation, or a bundle.
func ParseEnvelope(data []byte) (attest.Envelope, *attest.Proof, error) {
	var holder struct {
		Envelope attest.Envelope `json:"envelope"`
		Proof    *attest.Proof   `json:"proof"`
	}
	tree, err := parseObject(data)
	switch {
	case err != nil:
	case tree.Get("envelope").Present():
		err = decode(data, &holder)
	case tree.Get("envelope").Exists():
		err = fmt.Errorf("its envelope is null (%s)", text.Line(tree.Get("reason").Text(), 200))
	case tree.Get("payloadType").Exists() || tree.Get("signatures").Exists():
		err = decode(data, &holder.Envelope)
	default:
		err = errors.New("it holds no envelope; 'lookout attestation TARGET --json' prints one")
	}
	if err == nil {
		err = checkPayloadSize(holder.Envelope)
	}
	return holder.Envelope, holder.Proof, err
}

// checkPayloadSize leaves a payload that is malformed for verification to name.
func checkPayloadSize(envelope attest.Envelope) error {
	if base64.StdEncoding.DecodedLen(len(envelope.Payload)) <= maxPayloadBytes {
		payload, _ := envelope.UnverifiedPayload()
		tree, err := canon.Parse(payload)
		if refusal, ok := errors.AsType[*canon.Error](err); (!ok || !refusal.Reason.OurLimit()) && countValues(tree) <= maxValues {
			return nil
		}
	}
	return fmt.Errorf("its payload is over the limit of %d MiB, %d values and %d levels", maxPayloadBytes>>20, maxValues, canon.MaxDepth)
}

func countValues(v canon.Value) int {
	n := 1
	for _, field := range v.Fields() {
		n += countValues(field.Value)
	}
	for _, item := range v.Items() {
		n += countValues(item)
	}
	return n
}

func parseObject(data []byte) (canon.Value, error) {
	tree, err := canon.Parse(data)
	if refusal, ok := errors.AsType[*canon.Error](err); ok && refusal.Reason == canon.TooManyValues || countValues(tree) > maxValues {
		return tree, fmt.Errorf("it has more than the limit of %d values", maxValues)
	} else if err != nil {
		return tree, err
	}
	if version, ok := strings.CutPrefix(tree.Get("format").Text(), bundlePrefix); ok {
		if n, _ := strconv.Atoi(version); n > 1 {
			return tree, file.NewerFormat("the bundle", n, 1)
		}
	}
	if name, found := ambiguousField(tree); found {
		return tree, fmt.Errorf("it has the field %+.40q twice, so readers would not agree on what it says", name)
	}
	return tree, nil
}

// ambiguousField finds a name that is repeated, even in another letter case, which Go's decoder ignores.
func ambiguousField(v canon.Value) (name string, found bool) {
	seen := map[string]bool{}
	for _, field := range v.Fields() {
		folded := strings.ToLower(strings.ToUpper(field.Key))
		if field.Repeated || seen[folded] {
			return field.Key, true
		}
		seen[folded] = true
		if name, found := ambiguousField(field.Value); found {
			return name, true
		}
	}
	for _, item := range v.Items() {
		if name, found := ambiguousField(item); found {
			return name, true
		}
	}
	return "", false
}

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", text.Line(mismatch.Field, 80), text.Line(mismatch.Value, 40))
	}
	return err
}
