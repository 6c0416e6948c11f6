package check

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// A replay judges an untrusted record. In the record, @A and @B stand for the digests of two bodies.
func FuzzReplay(f *testing.F) {
	const (
		shaken   = `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}`
		listed   = `{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"b","inputSchema":{"type":"object"}}]}}`
		resource = `{"resource":"https://a.example/mcp","authorization_servers":["https://b.example"]}`
		server   = `{"issuer":"https://b.example","authorization_endpoint":"https://b.example/a","token_endpoint":"https://b.example/t","response_types_supported":[]}`
		shake    = `{"step":"initialize","transport":"streamable-http","id":1,"status":200,"ms":3,"body":"@A"}`
		page     = `{"step":"list","id":2,"status":200,"body":"@B"}`
	)
	for _, seed := range [][3]string{
		{shake + `,{"step":"initialized","status":202},` + page + `,{"step":"call","id":2,"body":"@B","quirks":["not_utf8"]}`, shaken, listed},
		{`{"step":"discover","id":1,"status":200,"body":"@A"},` + page + "," + page + `,{"step":"list","failure":"too_many_pages"}`, shaken, listed},
		{`{"step":"initialize","url":"https://a.example/mcp","status":401,"challenges":["Bearer"]},{"step":"resource_metadata","body":"@A"},{"step":"server_metadata","body":"@B"}`, resource, server},
		{`{"step":"open_stream","status":307,"redirects":[{"status":307,"from":"https://a.example/","to":"http://b.example/"}],"failure":"redirect_not_followed"}`, "", ""},
		{`{"step":"discover","transport":"stdio","failure":"process_exited","exit_code":1},{"step":"resume","status":429,"retry_after":5}`, "", ""},
		{`{"step":"list","transport":"file","body":"@A"}`, `[{"name":"a"}]`, ""},
		{shake + `,{"step":"\u001b[2J","failure":"\u001b[2J"}`, shaken, ""},
		{`{"step":"open_stream","status":307,"redirects":[{"status":307,"from":"nowhere"}]}`, "", ""},
		{``, "", ""},
	} {
		f.Add(`{"format":1,"target":"https://a.example/mcp","observed_at":"2026-03-01T00:00:00Z","client_profile":"bare","tls":{"problems":[]},"exchanges":[`+seed[0]+`]}`, []byte(seed[1]), []byte(seed[2]))
	}
	baseline, err := toolset.Parse([]byte(`[{"name":"a","inputSchema":{"type":"object"}}]`))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, record string, a, b []byte) {
		bodies := map[string][]byte{canon.Digest(a): a, canon.Digest(b): b}
		seen, err := observation.Decode([]byte(strings.NewReplacer("@A", canon.Digest(a), "@B", canon.Digest(b)).Replace(record)), bodies)
		if err != nil {
			return
		}
		report := Run(seen, baseline)
		for i, result := range report.Results {
			if result.ID != table[i].id || result.State == "" || result.Execution == "" || (result.State == Verified) != (result.Reason == "") ||
				result.Message == "" || strings.ContainsFunc(result.Message+string(result.Reason), unicode.IsControl) {
				t.Errorf("got %+v", result)
			}
		}
		if report.List == nil && (report.Facts.SurfaceFingerprint != "" || report.Result(SurfaceUnchanged).State != Unverified) {
			t.Errorf("a list that was not read in full was compared: %+v", report)
		}

		// What has been stored once is stored, and judged, the same ever after.
		first, err := seen.Encode()
		if err != nil {
			return
		}
		kept, err := observation.Decode(first, bodies)
		if err != nil {
			t.Fatal(err)
		}
		if second, err := kept.Encode(); err != nil || !bytes.Equal(first, second) {
			t.Errorf("%s became %s (%v)", first, second, err)
		}
		if once, again := Run(kept, baseline).Results, Run(kept, baseline).Results; !reflect.DeepEqual(once, again) {
			t.Errorf("judged as %+v, and then as %+v", once, again)
		}
	})
}
