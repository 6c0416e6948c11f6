package x402

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/canon"
)

// A manifest can name nothing off its origin, and what was read of it reads the same when written plainly.
func FuzzManifest(f *testing.F) {
	const origin = "https://a.example"
	for _, seed := range []string{
		`{"resources":["POST /a",{"url":"https://A.example/b","method":"get"},"/a"],"docs":"https://a.example"}`,
		`["//b.example/","https://a.example.b.example/","https://a.example@b.example/","https://a.example:1/"]`,
		`{"x402Version":2,"routes":[{"path":"/a"},{"resource":{"url":"/b"}}],"endpoints":{}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		manifest := readManifest(body, origin)
		if manifest.State != ManifestWellFormed && (manifest.Resources != nil || manifest.Website != "") {
			t.Fatalf("got %+v", manifest)
		}
		var plain []map[string]string
		var want []ManifestResource
		for i, resource := range manifest.Resources {
			if u, err := url.Parse(resource.URL); err == nil && u.Scheme+"://"+u.Host != origin || slices.Contains(manifest.Resources[:i], resource) {
				t.Fatalf("%q is off the origin, or comes twice", resource.URL)
			}
			if !strings.Contains(resource.URL, " ") {
				plain, want = append(plain, map[string]string{"url": resource.URL, "method": resource.Method}), append(want, resource)
			}
		}
		text, _ := json.Marshal(plain)
		if got := readManifest(text, origin).Resources; !slices.Equal(got, want) {
			t.Fatalf("%v became %v", want, got)
		}
	})
}

// A replay judges an untrusted record, in which @ stands for the digest of the body.
func FuzzReplay(f *testing.F) {
	f.Add(`{"x402_format":1,"origin":"https://a.example","attempts":[{"url":"https://a.example/a","method":"GET","status":402,"ms":2,"body":"@"},{"failure":"timeout"},`+
		`{"status":400,"guessed":true},{"status":503,"retry_after":1}],"manifest":[{"status":200,"body":"@"}]}`, []byte(v1()))
	f.Add(`{"x402_format":1,"attempts":[{"status":402,"header":"@","failure":"too_large"}]}`, []byte(b64(v2(entryV2))))
	f.Fuzz(func(t *testing.T, record string, body []byte) {
		seen, err := Decode([]byte(strings.ReplaceAll(record, "@", canon.Digest(body))), map[string][]byte{canon.Digest(body): body})
		if err != nil {
			return
		}
		report := Judge(seen)
		for i, result := range report.Results {
			if status := seen.Attempts[i].Status; result.Valid() && (status != 402 || len(result.Accepts) == 0) ||
				status == 0 && result.ChallengeValid != nil || status != 0 && report.Outcome == "S" {
				t.Fatalf("%+v gave %+v and the outcome %q", seen.Attempts[i], result, report.Outcome)
			}
		}
	})
}
