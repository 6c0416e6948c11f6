package x402

import (
	"strings"
	"testing"
)

func TestAManifestOfTooManyValuesIsUnseenAndNotMalformed(t *testing.T) {
	for padding, want := range map[int]ManifestState{249_990: ManifestWellFormed, 250_000: ManifestUnseen} {
		report := Judge(&Observation{
			Origin: "https://a.example", Attempts: []Attempt{{Status: 402}}, Manifest: []Attempt{{Status: 200, Body: "manifest"}},
			Bodies: map[string][]byte{"manifest": []byte(`{"resources":["/x"],"padding":[` + strings.Repeat("0,", padding) + "0]}")},
		})
		if got := report.Manifest; got.State != want || (len(got.Resources) == 1) != (want == ManifestWellFormed) || report.Outcome != "Q" {
			t.Errorf("with %d values: %+v and outcome %q, want %s and Q", padding, got, report.Outcome, want)
		}
	}
}

func TestDecodeRefusesOver64Requests(t *testing.T) {
	decode := func(attempts int) (*Observation, error) {
		return Decode([]byte(`{"x402_format":1,"manifest":[{}],"attempts":[`+strings.Repeat(",{}", attempts)[1:]+"]}"), nil)
	}
	if o, err := decode(63); err != nil || len(o.requests()) != 64 {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := decode(64); err == nil || !strings.Contains(err.Error(), "65 requests, and no cycle makes more than 64") {
		t.Errorf("past the limit: %v", err)
	}
}
