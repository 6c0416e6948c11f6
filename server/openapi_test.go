package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/internal/testbed/sample"
	"github.com/mcplookout/lookout/server"
)

type documented struct {
	Parameters []struct{ Name string }
	Responses  map[string]struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
}

// servedOperations reads the document as a client would: by path, and then by method.
func servedOperations(t *testing.T, h http.Handler) map[string]map[string]documented {
	var document struct {
		Paths map[string]map[string]documented
	}
	if err := json.Unmarshal([]byte(get(t, h, "/api/v1/openapi.json")), &document); err != nil {
		t.Fatal(err)
	}
	return document.Paths
}

func (d documented) validate(status int, body []byte) error {
	schema := d.Responses[strconv.Itoa(status)].Content["application/json"].Schema
	if schema == nil {
		return fmt.Errorf("status %d is not documented", status)
	}
	var answer any
	if err := json.Unmarshal(body, &answer); err != nil {
		return err
	}
	return must(schema.Resolve(nil)).Validate(answer)
}

func TestAnswersFollowTheOpenAPIDocument(t *testing.T) {
	_, h := sampled(t, 8)
	paths := servedOperations(t, h)
	want := map[string]int{
		"search?query=tide&limit=2": 200, "search?auth_required=true": 200, "search?query=weather": 200, "search?transport=sse&protocol_revision=2025-11-25": 200,
		"search": 400, "report": 400, "score": 400, "bundle": 400, "score?target=x&model=other": 400, "history?target=x&limit=51": 400,
		"report?tool=add_note&target=" + sample.Notes: 200, "history?limit=1&cursor=9&target=" + sample.Tides: 200, "score?model=trust-m1&target=" + sample.Tides: 200,
		"attestation?run_id=none&target=" + sample.Tides: 200, "bundle?run_id=none&target=" + sample.Tides: 404,
	}
	unrun := []string{sample.Package, "tides", "nobody/nothing"}
	for _, target := range append([]string{sample.Tides, sample.Notes, sample.Vault, sample.Ferries, sample.Parked, sample.Fresh, sample.Weather}, unrun...) {
		for _, route := range []string{"report", "history", "attestation", "score", "bundle"} {
			if want[route+"?target="+target] = 200; route == "bundle" && slices.Contains(unrun, target) {
				want[route+"?target="+target] = 404
			}
		}
	}
	for request, status := range want {
		address := must(url.Parse("/api/v1/" + request))
		operation, w := paths[address.Path]["get"], ask(h, address.String(), "")
		if err := operation.validate(w.Code, w.Body.Bytes()); err != nil || w.Code != status {
			t.Errorf("%s: status %d, want %d; %v", request, w.Code, status, err)
		}
		for name := range address.Query() {
			if !slices.Contains(operation.Parameters, struct{ Name string }{name}) {
				t.Errorf("%s has no documented parameter %s", address.Path, name)
			}
		}
	}

	spoilt := strings.Replace(get(t, h, "/api/v1/report?target="+sample.Tides), `"stale":false`, `"stale":"no"`, 1)
	if paths["/api/v1/report"]["get"].validate(http.StatusOK, []byte(spoilt)) == nil {
		t.Error("the schema takes a string for a boolean")
	}
	limited := newInstance(t, server.Options{RateLimit: new(1)})
	ask(limited, "/api/v1/score?target=x", "")
	if w := ask(limited, "/api/v1/bundle?target=x", ""); w.Code != http.StatusTooManyRequests || paths["/api/v1/bundle"]["get"].validate(w.Code, w.Body.Bytes()) != nil {
		t.Errorf("over the limit: %d %s", w.Code, w.Body)
	}
}
