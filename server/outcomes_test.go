package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/testbed/sample"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/tools"
)

func TestTheBacktestAndCohortsAreTheSameOnPageAndAPI(t *testing.T) {
	f := sample.Backtested(t)
	h := server.New(server.Options{Store: f.Store, Keys: f.Ledger.Ring, Now: f.Now, MCP: tools.New(tools.Options{Store: f.Store, Keys: f.Ledger.Ring, Now: f.Now})})
	read := func(h http.Handler, path string, into any) []byte {
		body := []byte(get(t, h, path))
		must(0, json.Unmarshal(body, into))
		if err := servedOperations(t, h)[path]["get"].validate(http.StatusOK, body); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		return body
	}

	var published score.Published
	envelope, proof, err := replay.ParseEnvelope(read(h, "/api/v1/backtest", &published))
	document := must(keys.ParseDocument([]byte(get(t, h, "/.well-known/lookout-keys.json"))))
	if err != nil || proof == nil || !replay.VerifyEnvelope(envelope, proof, document).Verified {
		t.Errorf("what is published does not verify: %v", err)
	}
	page := open(t, h, "/scores/backtest?quarter="+published.Backtest.Quarter).text("main")
	shows(t, "the backtest", page, fmt.Sprintf("AUC %.3f", *published.Backtest.AUC), fmt.Sprintf("uptime %.3f", *published.Backtest.UptimeAUC))
	for _, band := range published.Backtest.Bands {
		shows(t, "the backtest", page, fmt.Sprintf("%s %d %d %s", band.Grade, band.N, band.Failed, band.Rates()))
	}

	var all score.Cohorts
	read(h, "/api/v1/cohorts", &all)
	shows(t, "the cohorts", open(t, h, "/scores/cohorts").text("mcp"), "2026-09", fmt.Sprintf("%d of %d failed", all.Cohorts[0].Failed, len(f.Members)))

	calibrated := 0
	for _, m := range f.Members[:6] {
		grade := agreed[score.Answer](t, h, "get_score", "score", m.Ref).Grade
		card := open(t, h, "/scores/"+m.Ref).text("grade")
		shows(t, "the scorecard", card, fmt.Sprintf("day %d. Of the 30 MCP listings", grade.Cohort.Day))
		if b := grade.Backtest; b != nil {
			calibrated++
			shows(t, "the scorecard", card, fmt.Sprintf("%d of the %d MCP listings graded %s failed", b.Failed, b.N, grade.Grade))
		}
	}
	if calibrated == 0 {
		t.Error("no scorecard says how its grade fared")
	}

	empty := newInstance(t, server.Options{})
	read(empty, "/api/v1/cohorts", &all)
	if read(empty, "/api/v1/backtest", &published); published.Backtest != nil || len(all.Cohorts) > 0 {
		t.Errorf("with no history: %+v, %+v", published, all)
	}
	shows(t, "with no history, the backtest", open(t, empty, "/scores/backtest").text("result"), published.Missing)
	if w := ask(h, "/scores/backtest?quarter=1999-Q1", ""); w.Code != http.StatusBadRequest {
		t.Errorf("another quarter: status %d", w.Code)
	}
}
