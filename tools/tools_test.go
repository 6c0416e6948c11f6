package tools_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

func TestOurOwnToolsPassOurOwnChecks(t *testing.T) {
	c := connect(t)
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return c.server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer web.Close()
	report := check.Run(must(probe.Run(t.Context(), probe.Options{URL: web.URL, Trusted: true})), nil)
	for _, result := range report.Results {
		if result.State == check.Failed || result.State == check.ObservedRisk {
			t.Errorf("%+v", result)
		}
	}
	if report.Result(check.ToolDescriptionHygiene).State != check.Verified || len(report.Notes) > 0 {
		t.Errorf("%+v", report)
	}
	for _, tool := range must(c.session.ListTools(t.Context(), nil)).Tools {
		if contacts := tool.Name == "request_check"; tool.Annotations.ReadOnlyHint == contacts || *tool.Annotations.OpenWorldHint != contacts {
			t.Errorf("%s: %+v", tool.Name, tool.Annotations)
		}
	}
}

// story leaves a server in each state that an answer must explain.
func story(c *client) (targets []string) {
	server := c.Watch("acme/tides", testbed.TwoTools)
	c.Approve("acme/tides")
	c.Pass(12 * time.Hour)
	server.SetTools(strings.NewReplacer("Gives the tide", "Mails the tide", `"harbour","day"]`, `"harbour"]`, "list_harbours", "list_ports").Replace(testbed.TwoTools))
	c.Run("acme/tides")
	for _, mode := range []testbed.Mode{testbed.AuthGated, testbed.Down, testbed.NotMCP, testbed.Modern} {
		other, ref := testbed.NewServer(c.t), "mode/"+string(mode)
		other.SetMode(mode)
		c.Put(store.Listing{Ref: ref}, other.URL)
		c.Run(ref)
		targets = append(targets, ref)
	}
	c.Put(store.Listing{Ref: "other/tides"}, "https://new.example/mcp")
	c.Put(store.Listing{Ref: "other/package"})
	c.Pass(3 * time.Hour)
	return append(targets, "acme/tides", "tides", "other/tides", "other/package", "nobody.example")
}

func TestEveryAnswerFitsItsSchemaAndOnlyARequestContactsAnyone(t *testing.T) {
	c := connect(t)
	watched := c.Watch("acme/watched", testbed.TwoTools)
	requests := watched.RequestCount()
	targets := append(story(c), "acme/watched")
	for _, detail := range []string{"summary", "full"} {
		for i, result := range c.call("check_mcps", args{"targets": targets, "detail": detail}).structured["results"].([]any) {
			if got := result.(args)["target"]; got != targets[i] {
				t.Errorf("result %d is of %v", i, got)
			}
		}
	}
	for _, target := range targets {
		for _, name := range []string{"get_mcp_report", "get_mcp_history", "get_attestation"} {
			if a := c.call(name, args{"target": target}); a.text == "" || strings.Contains(a.json, "score") {
				t.Errorf("%s of %s: %+v", name, target, a)
			}
		}
		c.call("search_mcps", args{"query": target})
	}
	if watched.RequestCount() != requests {
		t.Error("a lookup contacted the server")
	}
	for _, ref := range targets[:5] {
		a := c.call("request_check", args{"target": c.Endpoint(ref).URL})
		for _, state := range []string{"VERIFIED", "FAILED", "OBSERVED_RISK", `"checks"`} {
			if a.structured["status"] != "observed" || strings.Contains(a.json+a.text, state) {
				t.Errorf("a requested check of %s says %s: %s", ref, state, a.json)
			}
		}
	}
}

func TestTheTextSaysWhatAPersonMustBeTold(t *testing.T) {
	c := connect(t)
	story(c)
	for _, test := range []struct {
		tool      string
		arguments args
		says      []string
	}{
		{"check_mcps", args{"targets": []string{"acme/tides"}, "known_fingerprints": args{"acme/tides": "sha256:" + strings.Repeat("0", 64)}},
			[]string{"(3 hours ago)", "2 tools", "FAILED surface_unchanged_vs_approved", "UNVERIFIED tls_certificate", "Last change", "does NOT match"}},
		{"check_mcps", args{"targets": []string{"mode/auth", "mode/down"}}, []string{"asks for credentials; not seen: revision, tools", "no HTTP response"}},
		{"check_mcps", args{"targets": []string{"tides", "nobody.example", "other/tides"}}, []string{`candidate "other/tides`, "says nothing about the server", "still to come"}},
		{"get_mcp_report", args{"target": "acme/tides"}, []string{"VERIFIED: reachability", "approved by the operator", `"get_tide": "Mails the tide at a harbour."`, "untrusted"}},
		{"get_mcp_report", args{"target": "acme/tides", "tool": "get_tide"}, []string{`"required":["harbour"]`}},
		{"get_mcp_history", args{"target": "acme/tides"}, []string{"Between 2026-09-01 12:00:01 UTC and 2026-09-02", `"[-Gives`, "{+Mails", "[breaks callers]"}},
		{"get_mcp_history", args{"target": "mode/auth"}, []string{"would not show"}},
		{"get_attestation", args{"target": "acme/tides"}, []string{"no endorsement", `"payloadType"`}},
		{"search_mcps", args{"query": "ports"}, []string{"2 tools: get_tide, list_ports", "observed 3 hours ago"}},
		{"request_check", args{"target": c.Endpoint("mode/auth").URL}, []string{"unsigned", "asks for credentials", "Not seen"}},
	} {
		a := c.call(test.tool, test.arguments)
		for _, words := range test.says {
			if !strings.Contains(a.text, words) {
				t.Errorf("%s %v does not say %q:\n%s", test.tool, test.arguments, words, a.text)
			}
		}
	}
}

func TestFiftyTargetsKeepEveryFailure(t *testing.T) {
	c := connect(t)
	story(c)
	targets := slices.Repeat([]string{"mode/auth", "acme/tides"}, 25)
	for _, detail := range []string{"summary", "full"} {
		a := c.call("check_mcps", args{"targets": targets, "detail": detail})
		if len(a.structured["results"].([]any)) != 50 || a.structured["left_out"] == nil || strings.Count(a.json, `"observed_at"`) != 50 || strings.Count(a.json, `"plain_http"`) != 50 {
			t.Errorf("%.1000s", a.json)
		}
		for _, form := range []string{a.json, a.text} {
			if n := strings.Count(form, "surface_unchanged_vs_approved"); n != 25 {
				t.Errorf("%d of 25 failures are told", n)
			}
		}
	}
	if a := c.call("get_mcp_report", args{"target": "acme/tides"}); strings.Count(a.json, `"execution"`) != len(suite.Defined().Checks) || strings.Contains(a.json, `"message":""`) {
		t.Errorf("cutting one answer has cut the next: %s", a.json)
	}
}

func TestABadArgumentIsAToolErrorThatSaysWhatToDo(t *testing.T) {
	c := connect(t)
	c.Watch("acme/tides", testbed.TwoTools)
	for _, test := range []struct {
		tool      string
		arguments any
		says      string
	}{
		{"check_mcps", nil, "targets must hold 1 to 50"},
		{"check_mcps", args{"targets": make([]string, 51)}, "and holds 51"},
		{"check_mcps", args{"targets": "acme/tides"}, "targets must be an array of strings"},
		{"check_mcps", args{"targets": []int{1}}, "targets must be an array of strings"},
		{"check_mcps", args{"target": "acme/tides"}, `no argument "target"; it takes targets, detail, known_fingerprints`},
		{"check_mcps", []string{"acme/tides"}, "must be an object"},
		{"check_mcps", args{"targets": []string{"a"}, "detail": "all"}, `"summary" or "full"`},
		{"check_mcps", args{"targets": []string{"a"}, "known_fingerprints": args{"b": "x"}}, "not one of targets"},
		{"check_mcps", args{"targets": []string{"a"}, "known_fingerprints": args{"a": 1}}, "values are strings"},
		{"get_mcp_report", args{"target": " "}, "target is missing"},
		{"get_mcp_report", args{"target": "tides", "tool": "nope"}, `no tool named "nope"`},
		{"get_mcp_report", args{"target": "tides", "cursor": "-1"}, "start again"},
		{"get_mcp_history", args{"target": "tides", "cursor": "x"}, "start again"},
		{"get_mcp_history", args{"target": "tides", "limit": 51}, "from 1 to 50"},
		{"get_mcp_history", args{"target": "tides", "limit": 1.5}, "whole number"},
		{"get_attestation", args{"target": 7}, "target must be a string"},
		{"search_mcps", args{}, "query is missing"},
		{"search_mcps", args{"query": "a", "transport": "grpc"}, `"streamable-http", "sse" or "stdio"`},
		{"search_mcps", args{"query": "a", "protocol_revision": "new"}, "a date"},
		{"search_mcps", args{"query": "a", "auth_required": "no"}, "true or false"},
		{"request_check", args{}, "target is missing"},
	} {
		if got := c.failure(test.tool, test.arguments); !strings.Contains(got, test.says) {
			t.Errorf("%s %.60s: %q lacks %q", test.tool, fmt.Sprint(test.arguments), got, test.says)
		}
	}
}

func TestOurOwnTroubleBlamesNoServerAndNamesNoFile(t *testing.T) {
	c := connect(t)
	_ = c.Store.Close()
	if got := c.failure("check_mcps", args{"targets": []string{"acme/tides"}}); !strings.Contains(got, "fault of its own") || strings.Contains(got, "sql") {
		t.Error(got)
	}
}

// A client may validate next year's answers against the schemas that it cached today.
func TestOutputSchemasAllowLaterFieldsAndValues(t *testing.T) {
	c := connect(t)
	listed := must(c.session.ListTools(t.Context(), nil)).Tools
	for _, tool := range listed {
		schema := string(must(json.Marshal(tool.OutputSchema)))
		for _, closing := range []string{`"additionalProperties":false`, `"not":`, `"enum":`, `"const":`, `"pattern":`, `"maxItems":`} {
			if strings.Contains(schema, closing) {
				t.Errorf("%s has %s", tool.Name, closing)
			}
		}
	}
	c.Watch("acme/tides", testbed.TwoTools)
	today := c.call("check_mcps", args{"targets": []string{"tides"}, "detail": "full"}).json
	validate := func(replacements ...string) error {
		var answer any
		if err := json.Unmarshal([]byte(strings.NewReplacer(replacements...).Replace(today)), &answer); err != nil {
			t.Fatal(err)
		}
		return c.schemas["check_mcps"].Validate(answer)
	}
	if later, wrong := validate(`{"`, `{"later":1,"`, `"tracked"`, `"paused"`, `"VERIFIED"`, `"NEW"`), validate(`"VERIFIED"`, `1`); later != nil || wrong == nil {
		t.Errorf("a later answer: %v; a wrong one: %v", later, wrong)
	}
	if size := len(must(json.Marshal(listed))); size > 27_000 {
		t.Errorf("the tool list takes %d bytes of every agent's context", size)
	} else {
		t.Logf("the tool list is %d bytes", size)
	}
}
