package servers

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

func TestAWrongFieldFailsOnlyIfAnSDKRefusesItAndIsNeverPassedInSilence(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	cmd := harness.Node(t, "testdata/mutations.js")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	server, cases, failures := testbed.NewServer(t), 0, 0
	for line := range bytes.Lines(out) {
		var c struct {
			Method, Change  string
			Handshake, List json.RawMessage
			Refused         bool
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		results := map[string]string{c.Method: string(c.Handshake), "tools/list": string(c.List),
			"prompts/list": `{"prompts":[]}`, "resources/templates/list": `{"resourceTemplates":[]}`}
		server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
			switch result, known := results[r.Method]; {
			case r.ID == nil:
				w.WriteHeader(http.StatusAccepted)
			case known:
				testbed.WriteJSON(w, http.StatusOK, r.Result(result))
			default:
				testbed.WriteJSON(w, http.StatusOK, r.Error(-32601, "No"))
			}
			return true
		})
		report := check.Run(testbed.Must(probe.Run(t.Context(), probe.Options{URL: server.URL, Trusted: true})), nil)
		failed, clean := false, len(report.Notes) == 0
		for _, id := range []check.ID{check.ProtocolRevision, check.DiscoveryHandshake, check.ToolsList} {
			failed = failed || report.Result(id).State == check.Failed
			clean = clean && report.Result(id).State == check.Verified
		}
		// The schema asks for an object there, and to the SDKs an array is one.
		schemaAlone := strings.HasSuffix(c.Change, "Schema.properties.a = []")
		if failed && !c.Refused && !schemaAlone || clean && c.Refused {
			t.Errorf("%s, %s: refused %t, failed %t, without a remark %t", c.Method, c.Change, c.Refused, failed, clean)
		}
		if cases++; failed {
			failures++
		}
	}
	if t.Logf("%d of %d cases fail", failures, cases); failures == 0 || failures == cases {
		t.Error("the cases show nothing")
	}
}
