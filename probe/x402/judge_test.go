package x402

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/internal/canon"
	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
	"github.com/mcplookout/lookout/probe/observation"
)

func TestOutcome(t *testing.T) {
	status := func(code int) Attempt { return Attempt{Status: code} }
	silent := Attempt{Failure: observation.Timeout}
	for name, c := range map[string]struct {
		attempts []Attempt
		want     string
	}{
		"402":                     {[]Attempt{status(402)}, "Q"},
		"free":                    {[]Attempt{status(200)}, "Q"},
		"redirect":                {[]Attempt{{Status: 302, Failure: observation.RedirectUnfollowed}}, "Q"},
		"404":                     {[]Attempt{status(404)}, "R"},
		"429":                     {[]Attempt{status(429)}, "R"},
		"400 with no input":       {[]Attempt{status(400)}, "R"},
		"silent":                  {[]Attempt{silent, silent}, "S"},
		"exactly half":            {[]Attempt{status(402), silent}, "Q"},
		"under half":              {[]Attempt{status(402), silent, status(500)}, "R"},
		"our empty POST":          {[]Attempt{{Status: 422, InputWithheld: true}}, ""},
		"empty POSTs do not vote": {[]Attempt{{Status: 400, InputWithheld: true}, {Status: 400, InputWithheld: true}, status(402)}, "Q"},
		"responded, not silent":   {[]Attempt{{Status: 400, InputWithheld: true}, silent}, "R"},
		"404 to an empty POST":    {[]Attempt{{Status: 404, InputWithheld: true}}, "R"},
		"our guess":               {[]Attempt{{Status: 404, Guessed: true}}, ""},
		"500 to our guess":        {[]Attempt{{Status: 500, Guessed: true}}, "R"},
		"our guard":               {[]Attempt{{Failure: observation.AddressRefused}}, ""},
		"our machine":             {[]Attempt{{Failure: observation.LocalFault}}, ""},
		"nothing asked":           {nil, ""},
	} {
		if got := Judge(&Observation{Attempts: c.attempts}).Outcome; string(got) != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestManifestShapes(t *testing.T) {
	const origin = "https://a.example"
	get, post := []ManifestResource{{URL: origin + "/x"}}, []ManifestResource{{origin + "/x", "POST"}}
	for body, want := range map[string]Manifest{
		`{"version":1,"resources":["https://a.example/x","https://A.example/x"]}`:              {ManifestWellFormed, get, ""},
		`{"x402Version":2,"resources":[{"url":"https://a.example/x","method":"post"}]}`:        {ManifestWellFormed, post, ""},
		`{"version":"1.0","endpoints":[{"path":"/x","method":"POST"}],"docs":"https://a.dev"}`: {ManifestWellFormed, post, "https://a.dev"},
		`{"routes":["POST /x"],"website":"javascript:alert(1)"}`:                               {ManifestWellFormed, post, ""},
		`["https://a.example/x"]`: {ManifestWellFormed, get, ""},
		`{"resources":["https://a.example.b.example/x","//b.example/x","https://a.example@b.c/"]}`: {State: ManifestWellFormed},
		`{"error":"not found"}`: {State: ManifestMalformed},
		`{"resources":[`:        {State: ManifestMalformed},
	} {
		o := &Observation{Origin: origin, Manifest: []Attempt{{Status: 200, Body: "b"}}, Bodies: map[string][]byte{"b": []byte(body)}}
		if diff := cmp.Diff(want, Judge(o).Manifest); diff != "" {
			t.Errorf("%s: %s", body, diff)
		}
	}
	for want, attempts := range map[ManifestState][]Attempt{
		ManifestAbsent: {{Status: 404}, {Status: 200}},
		ManifestUnseen: {{Status: 404}, {Status: 503}},
	} {
		if got := Judge(&Observation{Manifest: attempts}).Manifest.State; got != want {
			t.Errorf("%v: %s, want %s", attempts, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	with := func(change func(*Terms)) Terms { terms := baseCent; change(&terms); return terms }
	otherPayee, dearer := with(func(t *Terms) { t.PayTo = "0xb" }), with(func(t *Terms) { t.Amount = "20000" })
	upto := with(func(t *Terms) { t.Scheme, t.Amount = "upto", "500000" })
	elsewhere := with(func(t *Terms) { t.Network, t.PayTo = "eip155:137", "0xb" })
	for name, c := range map[string]struct {
		before, after []Terms
		want          []ChangeKind
	}{
		"reordered":            {[]Terms{baseCent, upto}, []Terms{upto, baseCent, upto}, nil},
		"payee":                {[]Terms{baseCent}, []Terms{otherPayee}, []ChangeKind{PayeeChanged}},
		"a second payee":       {[]Terms{baseCent}, []Terms{baseCent, otherPayee}, []ChangeKind{PayeeChanged, OfferAdded}},
		"a price and a scheme": {[]Terms{baseCent}, []Terms{dearer, upto}, []ChangeKind{PriceChanged, OfferAdded}},
		"one payee fewer":      {[]Terms{baseCent, otherPayee}, []Terms{baseCent}, []ChangeKind{OfferRemoved}},
		"price":                {[]Terms{baseCent, upto}, []Terms{dearer, upto}, []ChangeKind{PriceChanged}},
		"both":                 {[]Terms{otherPayee}, []Terms{dearer}, []ChangeKind{PayeeChanged, PriceChanged}},
		"another scheme":       {[]Terms{baseCent}, []Terms{baseCent, upto}, []ChangeKind{OfferAdded}},
		"another network":      {[]Terms{baseCent}, []Terms{baseCent, elsewhere}, []ChangeKind{OfferAdded}},
		"first observation":    {nil, []Terms{baseCent}, []ChangeKind{OfferAdded}},
	} {
		var got []ChangeKind
		for _, change := range Compare(c.before, c.after) {
			got = append(got, change.Kind)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestCompareIsEmptyExactlyForEqualTerms(t *testing.T) {
	terms := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Terms {
		either := func() string { return rapid.SampledFrom([]string{"1", "2"}).Draw(t, "field") }
		return Terms{either(), either(), "usdc", either(), either(), either(), either()}
	}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		before := terms.Draw(t, "before")
		after := slices.Concat(rapid.Permutation(before).Draw(t, "kept"), terms.Draw(t, "added"))
		after = after[rapid.IntRange(0, min(1, len(after))).Draw(t, "dropped"):]
		missing := func(from []Terms) func(Terms) bool { return func(x Terms) bool { return !slices.Contains(from, x) } }
		differ := slices.ContainsFunc(before, missing(after)) || slices.ContainsFunc(after, missing(before))
		if changes := Compare(before, after); differ != (len(changes) > 0) {
			t.Fatalf("differ = %v, and the changes are %v", differ, changes)
		}
	})
}

func TestDecodeChecksBodies(t *testing.T) {
	header := []byte(b64(v2(entryV2)))
	digest := canon.Digest(header)
	o := &Observation{Format: Format, Attempts: []Attempt{{Status: 402, Header: digest}}, Bodies: map[string][]byte{digest: header}}
	encoded, err := o.Encode()
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := Decode(encoded, o.Bodies)
	if err != nil || !Judge(decoded).Results[0].Valid() {
		t.Fatalf("the round trip gave %+v, %v", decoded, err)
	}
	for _, bodies := range []map[string][]byte{{}, {digest: []byte("other")}} {
		if _, err := Decode(encoded, bodies); err == nil {
			t.Errorf("the bodies %q were accepted", bodies)
		}
	}
}
