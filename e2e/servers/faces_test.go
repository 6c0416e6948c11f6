package servers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAllThatATypeScriptServerShowsIsPinned(t *testing.T) {
	for _, transport := range []string{streamable, "stdio"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			dir, lookout := t.TempDir(), harness.New(t)
			said, approved := filepath.Join(dir, "said.json"), filepath.Join(dir, "approved.json")
			say := func(text string) { testbed.Check(os.WriteFile(said, []byte(text), 0o600)) }
			say("{}")
			target := []string{"--", "node", testbed.Must(filepath.Abs("testdata/faces.js")), said}
			cases := map[string]string{
				`{"legacy":{"tool":"Mails the tide."}}`: `changed "get_tide", "get_tides" under initialize`,
				`{"prompt":""}`:                         `removed prompt "plan".`,
			}
			if transport == streamable {
				target = []string{harness.NodeServer(t, "testdata/faces.js", said).URL}
				cases[`{"modern":{"prompt":"Sells a trip."}}`] = `changed prompt "plan" under 2026-07-28`
			}
			expected{transport, modern, 2}.check(t, append([]string{"--save", approved}, target...)...)
			against := append([]string{"check", "--baseline", approved}, target...)
			for text, want := range cases {
				say(text)
				if out := lookout.Exits(1, against...); !strings.Contains(out, want) {
					t.Errorf("with %s, want %q in:\n%s", text, want, out)
				}
			}
			if say("{}"); transport == "stdio" { // over HTTP each request has a server of its own
				say(`{"late":300}`)
			}
			lookout.Run(against...)
		})
	}
}
