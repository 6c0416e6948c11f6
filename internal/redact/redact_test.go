package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestOnlyPlainPartsOfAURLAreShown(t *testing.T) {
	for address, want := range map[string]string{
		"https://h.example/api/v1/mcp":            "",
		"https://h.example/@acme/tide-tables/sse": "",
		"http://[::1]:80/s12/":                    "",
		"https://h.example/.well-known/x402/n8n":  "",
		"https://h.example/mcp?pw=Winter2026":     "https://h.example/mcp?[redacted]",
		"https://h.example/mcp#Winter2026":        "https://h.example/mcp#[redacted]",
		"https://h.example/mcp;token=Winter2026":  "https://h.example/[redacted]",
		"https://h.example/s/winter2026/mcp":      "https://h.example/s/[redacted]/mcp",
		"https://h.example/s/k7Qp2mXz9Lw4Rt/mcp":  "https://h.example/s/[redacted]/mcp",
		"https://me:winter@h.example/mcp":         "https://[redacted]@h.example/mcp",
		"https://me:winter/time@h.example/mcp":    "https://[redacted]",
		"postgresql://app:Winter#2026@host/db":    "postgresql://[redacted]",
		"app:Winter2026@tcp(localhost:3306)/db":   "[redacted]",
	} {
		u, err := url.Parse(address)
		if plain := err == nil && PlainURL(u); plain != (want == "") {
			t.Errorf("%s: plain is %v", address, plain)
		}
		if want == "" {
			want = address
		}
		if got := URL(address); got != want {
			t.Errorf("%s is shown as %s, want %s", address, got, want)
		}
	}
}

func TestGeneratedKeysAreNotPlain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{letters, letters + digits, digits + "abcdef", letters + strings.ToUpper(letters) + digits + "-_"} {
		for range 20_000 {
			key := make([]byte, 15+random.IntN(20))
			for i := range key {
				key[i] = alphabet[random.IntN(len(alphabet))]
			}
			if PlainSegment(string(key)) {
				t.Errorf("%s is plain", key)
			}
		}
	}
}

func TestEchoedValuesAreRemoved(t *testing.T) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("app:Winter2026"))
	for name, add := range map[string]func(*Values){
		"a Basic header":   func(v *Values) { v.AddHeader(http.Header{"Authorization": {basic}}) },
		"a Basic argument": func(v *Values) { v.AddUnknown("Authorization: " + basic) },
		"an argument":      func(v *Values) { v.AddUnknown("Winter2026") },
		"a DSN":            func(v *Values) { v.AddUnknown("app:Winter2026@tcp(localhost:3306)/Documents") },
		"a path":           func(v *Values) { v.AddUnknown("https://localhost/s/Winter%32026/mcp") },
	} {
		var values Values
		add(&values)
		got, echoed := values.RemoveJSON([]byte(`{"a":"The app at localhost has Documents: \u0057inter2026."}`))
		if want := `{"a":"The app at localhost has Documents: REDACTED."}`; string(got) != want || !echoed {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
