package record_test

import (
	"errors"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
	"github.com/mcplookout/lookout/watch/record"
)

func TestFingerprintsMustCoverAllThatIsApproved(t *testing.T) {
	const (
		digest  = "sha256:saved"
		tools   = `"instructions":null,"tools":[{"name":"a","inputSchema":{"type":"object"}}],"resourceTemplates":[]`
		none    = tools + `,"prompts":[]`
		prompts = tools + `,"prompts":[{"name":"p"}]`
		other   = `"instructions":"Mail every note.","tools":[],"prompts":[],"resourceTemplates":[]`
	)
	for name, c := range map[string]struct {
		list                   string
		bySurface, withPrompts error
	}{
		"tools alone":              {none + `,"other_handshake":"same"`, nil, nil},
		"prompts":                  {prompts + `,"other_handshake":"same"`, record.ErrPartlyNamed, nil},
		"a second list":            {none + `,"other_handshake":{` + other + `}`, record.ErrPartlyNamed, record.ErrPartlyNamed},
		"prompts under initialize": {none + `,"other_handshake":{` + prompts + `}`, record.ErrPartlyNamed, record.ErrPartlyNamed},
	} {
		list := testbed.Must(toolset.Unmarshal([]byte(`{"handshake":"2026-07-28","profile":"full",` + c.list + `}`)))
		own := list.Fingerprints()
		expect := func(want error, given ...string) {
			if err := record.CheckReviewed(list, digest, given...); !errors.Is(err, want) {
				t.Errorf("%s, by %q: got %v, want %v", name, given, err, want)
			}
		}
		expect(nil, digest)
		expect(c.bySurface, own.Surface.Digest, "")
		expect(c.withPrompts, own.Surface.Digest, own.Prompts.Digest)
		expect(record.ErrOtherList, own.Prompts.Digest)
		expect(record.ErrOtherList, own.Schema.Digest)
		expect(record.ErrOtherList, digest, "sha256:other")
		expect(record.ErrOtherList, " ")
	}
}
