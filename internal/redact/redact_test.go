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

func TestAPasswordIsFoundInAnyPartOfAnArgument(t *testing.T) {
	for password, arguments := range map[string][]string{
		"Winter2026": {"-pWinter2026", "app|Winter2026", "user+Winter2026", "https://a.test/#Winter2026", "<pw>Winter2026</pw>"},
		"Winter26":   {"Winter26", "-pWinter26", "/s/Winter26/mcp"},
		"swordfish": {"host=db password=swordfish user=app", "--dsn=Server=db;Password=swordfish;", "--dsn=password=swordfish", "X-Api-Key: swordfish",
			"Authorization: Bearer swordfish", `{"token":"swordfish"}`, "app:swordfish@tcp(db)/shop"},
	} {
		for _, argument := range arguments {
			var values Values
			values.AddUnknown(argument)
			if got := values.Remove("Log in as app with " + password + "."); got != "Log in as app with REDACTED." {
				t.Errorf("%s: got %s", argument, got)
			}
		}
	}
}

func TestOrdinaryArgumentsStayInAServersText(t *testing.T) {
	const text = "Serves readonly databases with sqlite3 and python3.12 in eu-west-1, from Documents on localhost."
	var values Values
	for _, argument := range []string{"--mode=readonly", "-readonly", "sqlite3", "python3.12", "eu-west-1", "~/Documents", "host=localhost kind: databases"} {
		values.AddUnknown(argument)
	}
	if got := values.Remove(text); got != text {
		t.Error(got)
	}
}
