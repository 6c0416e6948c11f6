package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/safetext"
)

// MaxFileBytes leaves room for a run's 16 MiB of bodies and a baseline, escaped and saved as UTF-16.
const MaxFileBytes = 256 << 20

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
	return &bundle, decode(data, &bundle)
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
		err = fmt.Errorf("its envelope is null (%s)", safetext.Line(tree.Get("reason").Text(), 200))
	case tree.Get("payloadType").Exists() || tree.Get("signatures").Exists():
		err = decode(data, &holder.Envelope)
	default:
		err = errors.New("it holds no envelope; 'lookout attestation TARGET --json' prints one")
	}
	return holder.Envelope, holder.Proof, err
}

func parseObject(data []byte) (canon.Value, error) {
	tree, err := canon.Parse(data)
	if err != nil {
		return tree, err
	}
	if name, found := ambiguousMember(tree); found {
		return tree, fmt.Errorf("it has the member %+.40q twice, so readers would not agree on what it says", name)
	}
	return tree, nil
}

// ambiguousMember finds a name that is repeated, even in another letter case, which Go's decoder ignores.
func ambiguousMember(v canon.Value) (name string, found bool) {
	seen := map[string]bool{}
	for _, member := range v.Members() {
		folded := strings.ToLower(strings.ToUpper(member.Key))
		if member.Repeated || seen[folded] {
			return member.Key, true
		}
		seen[folded] = true
		if name, found := ambiguousMember(member.Value); found {
			return name, true
		}
	}
	for _, item := range v.Items() {
		if name, found := ambiguousMember(item); found {
			return name, true
		}
	}
	return "", false
}

func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", safetext.Line(mismatch.Field, 80), safetext.Line(mismatch.Value, 40))
	}
	return err
}
