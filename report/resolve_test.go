package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
)

// catalogue lists endpoints that are never probed.
func catalogue(t *testing.T) *Views {
	o := observatory.New(t)
	put := func(ref string, status store.Status, urls ...string) {
		o.Put(store.Listing{Ref: ref, Source: store.SourceRegistry, Status: status}, urls...)
	}
	put("com.acme/tide-tables", "", "https://mcp.acme.example/mcp", "https://mcp.acme.example/sse")
	put("io.one/notes", "", "https://one.example/mcp")
	put("io.two/notes", "", "https://two.example/mcp")
	put("io.first/mirror", "", "https://mirror.example/mcp")
	put("io.second/mirror", "", "https://mirror.example/mcp")
	put("io.Case/x", "", "https://case.example/Mcp")
	put("io.case/x", "", "https://case.example/mcp")
	put("io.slash/with", "", "https://slash.example/mcp/")
	put("io.slash/without", "", "https://slash.example/mcp")
	put("io.pkg/only", "")
	put("io.moved/wanderer", "", "https://old.example/mcp")
	put("io.moved/wanderer", "", "https://new.example/mcp")
	put("io.original/ledger", store.Deleted, "https://original.example/mcp")
	put("io.newcomer/ledger", "", "https://newcomer.example/mcp")
	put("mine/old-pantry", store.Untracked, "https://pantry.example/mcp")
	put("mine/pantry", "", "https://pantry.example/mcp")
	put("io.anyone/bank.com", "", "https://anyone.example/mcp")
	put("io.tenant/app", "", "https://tenant.workers.dev/mcp")
	put("io.idn/books", "", "https://xn--bcher-kva.example/mcp")
	put("local/a", "", "http://127.0.0.1:3001/mcp")
	put("local/b", "", "http://127.0.0.1:3002/mcp")
	for i := range 30 {
		put(fmt.Sprintf("io.crowd%d/same", i), "", "https://crowd.example/mcp")
		put(fmt.Sprintf("io.late%d/late%d", i, i), "", "https://late.example/mcp")
	}
	put("io.late/other", "", "https://late.example/other")
	return New(o.Ledger, Agents)
}

func TestTargetsAsPeopleTypeThem(t *testing.T) {
	views := catalogue(t)
	const acme = "com.acme/tide-tables"
	for target, want := range map[string]string{
		acme:                                  "ref " + acme + " https://mcp.acme.example/mcp",
		"  COM.Acme / Tide-Tables/ \n":        "ref " + acme + " https://mcp.acme.example/mcp",
		"\ufeff`" + acme + "`":                "ref " + acme + " https://mcp.acme.example/mcp",
		"HTTPS://MCP.acme.example:443/SSE/":   "url " + acme + " https://mcp.acme.example/sse",
		"<mcp.acme.example/sse#top>":          "url " + acme + " https://mcp.acme.example/sse",
		"MCP.acme.example":                    "domain " + acme + " https://mcp.acme.example/mcp",
		"https://mcp.acme.example/":           "domain " + acme + " https://mcp.acme.example/mcp",
		"www.acme.example":                    "domain " + acme + " https://mcp.acme.example/mcp",
		"Tide Tables":                         "name " + acme + " https://mcp.acme.example/mcp",
		"bücher.example/mcp":                  "url io.idn/books https://xn--bcher-kva.example/mcp",
		"127.0.0.1:3002":                      "domain local/b http://127.0.0.1:3002/mcp",
		"127.0.0.1:3002/mcp":                  "url local/b http://127.0.0.1:3002/mcp",
		"only":                                "name io.pkg/only ",
		"https://old.example/mcp":             "former_url io.moved/wanderer https://old.example/mcp",
		"io.original/ledger":                  "ref io.original/ledger https://original.example/mcp",
		"pantry.example/mcp":                  "url mine/pantry https://pantry.example/mcp",
		"https://one.example/mcp?api_key=abc": "url io.one/notes https://one.example/mcp",

		// Several listings of one endpoint have the same facts.
		"mirror":             "name io.first/mirror https://mirror.example/mcp",
		"mirror.example":     "domain io.first/mirror https://mirror.example/mcp",
		"mirror.example/mcp": "url io.first/mirror https://mirror.example/mcp",
		"crowd.example":      "domain io.crowd0/same https://crowd.example/mcp",

		// The exact spelling wins.
		"io.Case/x":          "ref io.Case/x https://case.example/Mcp",
		"io.case/x":          "ref io.case/x https://case.example/mcp",
		"case.example/Mcp":   "url io.Case/x https://case.example/Mcp",
		"slash.example/mcp/": "url io.slash/with https://slash.example/mcp/",
		"slash.example/mcp":  "url io.slash/without https://slash.example/mcp",

		"notes":            "ambiguous 2",
		"IO.CASE/X":        "ambiguous 2",
		"case.example/MCP": "ambiguous 2",
		"127.0.0.1":        "ambiguous 2",
		"ledger":           "ambiguous 2", // a newcomer does not inherit a deleted listing's name
		"late.example":     "ambiguous 5", // however far down the other endpoint is

		// What is only similar is offered and never chosen.
		"http://one.example/mcp":    "unknown 1",
		"https://one.example/other": "unknown 1",
		"https://acme.example":      "unknown 2",
		"127.0.0.1:3003":            "unknown 2",
		"bank.com":                  "unknown 1",
		"workers.dev":               "unknown 0",
		"io.three/notes":            "unknown 0",
		"tide":                      "unknown 0",
		"":                          "unknown 0",
		"%":                         "unknown 0",
		"a\x00\xff":                 "unknown 0",
		"ftp://one.example/mcp":     "unknown 0",
		"https://{tenant}.example/": "unknown 0",
		strings.Repeat("a", 9000):   "unknown 0",
	} {
		r, err := views.Resolve(t.Context(), target)
		if err != nil {
			t.Fatalf("%.50q: %v", target, err)
		}
		s := r.Subject
		got := fmt.Sprint(s.Status, " ", len(s.Candidates))
		if s.Status == Tracked {
			got = fmt.Sprint(*s.Resolution, " ", *s.Ref, " ", s.EndpointURL)
		} else if s.Message == "" || r.Err() == nil {
			t.Errorf("%.50q: nothing says what to do", target)
		}
		if got != want {
			t.Errorf("%.50q: got %q, want %q", target, got, want)
		}
	}
}

func TestACredentialInATargetIsNeverEchoed(t *testing.T) {
	views := catalogue(t)
	const secret = "hunter2x"
	for _, form := range []string{
		"https://one.example/mcp?api_key=%s", "one.example/mcp?a=1&Token=%s", "https://nobody.example/mcp?access_token=%s",
		"https://me:%s@one.example/mcp", "me:%s@one.example/mcp", "https://%s@nobody.example/", "https://me:a/%s@nobody.example/", "https://me:%s#x@nobody.example/",
		"https://me:%s?x@nobody.example/", "https://nobody.example/#access_token=%s", "https://{tenant}.example/?key=%s", "ftp://me:%s@nobody.example/",
		"https://nobody.example/?key=a %s", " https://nobody.example/%%zz?key=%s ", "npx server --api-key %s", "API_KEY=%s", "Authorization: Bearer %s",
		"https://nobody.example/s/sk-live-%s9Zq81Lm0/mcp", "https://nobody.example/?key=%s&pad=" + strings.Repeat("a", 3000),
	} {
		target := fmt.Sprintf(form, secret)
		lookup, err := views.Lookup(t.Context(), LookupQuery{Targets: []string{target}})
		if err != nil {
			t.Fatal(err)
		}
		_, mistake := views.Lookup(t.Context(), LookupQuery{Targets: []string{"x"}, KnownFingerprints: map[string]string{target: "x"}})
		if said, _ := json.Marshal([]any{lookup, mistake.Error()}); strings.Contains(string(said), secret) {
			t.Errorf("%.60s is echoed in %.200s", target, said)
		}
	}
}

func TestAnOrdinaryTargetIsEchoedAsItCame(t *testing.T) {
	for _, target := range []string{"io.github.acme/tides", " Tide Tables ", "@acme/server@1.2.0", "https://server.example/@acme/tides/mcp",
		"HTTP://127.0.0.1:3000/mcp/", "http://[::1]:80/mcp", "one.example/a/b", "localhost:3000"} {
		if got := Echo(target); got != target {
			t.Errorf("Echo(%q) = %q", target, got)
		}
	}
}
