package keys_test

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestInconsistentDocuments(t *testing.T) {
	ring := must(ring.Create(t.TempDir(), start))
	must(ring.Rotate(start))
	for want, change := range map[string]func(d *keys.Document){
		"newer version of":   func(d *keys.Document) { d.FormatVersion = 2 },
		"no format_version":  func(d *keys.Document) { d.FormatVersion = 0 },
		"lists no key":       func(d *keys.Document) { d.Keys = nil },
		"listed twice":       func(d *keys.Document) { d.Keys[1] = d.Keys[0] },
		"algorithm is not":   func(d *keys.Document) { d.Keys[0].Algorithm = "ES256" },
		"spki is not":        func(d *keys.Document) { d.Keys[0].SPKI = d.Keys[0].SPKI[16:] },
		"spki_sha256 is not": func(d *keys.Document) { d.Keys[0].SPKI = d.Keys[1].SPKI },
		"key_id is not":      func(d *keys.Document) { d.Keys[0].ID = "" },
		"valid_from is":      func(d *keys.Document) { d.Keys[0].ValidFrom = time.Time{} },
		"valid_until is":     func(d *keys.Document) { d.Keys[0].ValidUntil = new(start.Add(-time.Hour)) },
	} {
		document := must(ring.Document())
		must(keys.ParseDocument(must(json.Marshal(document))))
		change(document)
		if _, err := keys.ParseDocument(must(json.Marshal(document))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhatIsNoKeyDocument(t *testing.T) {
	for text, want := range map[string]string{
		`[]`:                     "it cannot be a JSON array",
		`{"format_version":"1"}`: "format_version cannot be a JSON string",
		`{"format_version":1,"keys":[{"valid_from":"1 May"}]}`: `"1 May" is not an RFC 3339 time`,
	} {
		if _, err := keys.ParseDocument([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, keys.ErrInconsistent) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// FuzzParseDocument holds that the standard library reads the same keys, and that a document survives being written.
func FuzzParseDocument(f *testing.F) {
	f.Add([]byte(published))
	f.Add([]byte(`{"format_version":2,"keys":{}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		document, err := keys.ParseDocument(text)
		if err != nil {
			return
		}
		for _, key := range document.Keys {
			der := must(base64.StdEncoding.DecodeString(key.SPKI))
			if !key.Public().Equal(must(x509.ParsePKIXPublicKey(der))) || fmt.Sprintf("%.8x", sha256.Sum256(der)) != key.ID || !key.Covers(key.ValidFrom) {
				t.Errorf("accepted %+v", key)
			}
		}
		written, err := json.Marshal(document)
		if err != nil {
			t.Fatal(err)
		}
		if again := must(json.Marshal(must(keys.ParseDocument(written)))); string(again) != string(written) {
			t.Errorf("%s became %s", written, again)
		}
	})
}
