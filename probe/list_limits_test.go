package probe_test

import (
	"encoding/binary"
	"net/http"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

// oneToolAPage serves so many pages, whose tools have these further fields.
func oneToolAPage(t *testing.T, pages int, members string, send func(w http.ResponseWriter, answer string)) *testbed.Server {
	s := testbed.NewServer(t)
	on(s, "tools/list", func(w http.ResponseWriter, r testbed.Request) {
		page := `{"tools":[{"name":"t` + string(r.ID) + `","inputSchema":{"type":"object"},` + members + `}]`
		if sent(s, "tools/list") < pages {
			page += `,"nextCursor":"` + string(r.ID) + `"`
		}
		send(w, r.Result(page+"}"))
	})
	return s
}

func TestValuesAreCountedOverAllPages(t *testing.T) {
	t.Parallel()
	s := oneToolAPage(t, 2, `"_meta":{"n":[`+strings.Repeat("0,", 500_000)+`0]}`, func(w http.ResponseWriter, answer string) { testbed.WriteJSON(w, 200, answer) })
	lookAt(t, s).blameless().want(check.ToolsList, "too_large").says(check.ToolsList, "1000000 JSON values").wantNoList()
	if pages := sent(s, "tools/list"); pages != 2 || s.OpenSessions() != 0 {
		t.Errorf("%d pages were asked for, and %d sessions are open", pages, s.OpenSessions())
	}
}

// Replay refuses a run that holds more than the budget, so no real one may.
func TestTextThatGrowsInUTF8StaysWithinTheBudget(t *testing.T) {
	t.Parallel()
	const budget = 100_000
	s := oneToolAPage(t, 2, `"description":"`+strings.Repeat("潮", budget/5)+`"`, func(w http.ResponseWriter, answer string) {
		_, _ = w.Write(testbed.Must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+answer)))))
	})
	o, held := look(t, probe.Options{URL: s.URL, Budget: probe.Budget{RunBytes: budget}}), 0
	for _, exchange := range o.seen.Exchanges {
		held += len(o.seen.Bodies[exchange.Body])
	}
	if o.want(check.ToolsList, "too_large").blameless(); held > budget {
		t.Errorf("the run holds %d bytes", held)
	}
}
