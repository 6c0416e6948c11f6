package backtest

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/store"
)

func exported(s Sample) string {
	var out bytes.Buffer
	if err := s.WriteCSV(&out); err != nil {
		panic(err)
	}
	return out.String()
}

func TestRowsComeBackAndRefsStayText(t *testing.T) {
	plain := []string{"io.github.acme/tides", "x402/127.0.0.1:8080", "acme/1", `a,"b"`, "market/1x"}
	sample := Sample{Horizon: 30}
	for i, ref := range append(slices.Clone(plain), "=1+1", "+a/b", "-a/b", "@a/b", "\t=a", "\r=a", "＝a", "'a", "1/2", "1e5", "mar/1", "TRUE") {
		sample.Rows = append(sample.Rows, Row{Ref: ref, Kind: store.X402, Day: 20_000, Score: 50 * i, Failed: i%2 == 0, Uptime: new(1 / float64(i+1)), Answering: new(i%3 == 0)})
	}
	sample.Rows[0].Uptime, sample.Rows[0].Answering = nil, nil
	text := exported(sample)
	if diff := cmp.Diff(sample, must(ParseCSV([]byte(text), 0))); diff != "" || !strings.HasPrefix(text, "ref,kind,day,score,failed,") {
		t.Errorf("%s\n%s", diff, text)
	}
	for i, line := range must(csv.NewReader(strings.NewReader(text)).ReadAll())[1:] {
		if strings.HasPrefix(line[0], "'") != (i >= len(plain)) {
			t.Errorf("%q is written as %q", sample.Rows[i].Ref, line[0])
		}
	}
}

func TestAFileAsSpreadsheetsSaveIt(t *testing.T) {
	const clean = "ref,kind,day,score,failed,uptime\na/a,mcp,2026-09-01,900,0,0.5\na/b,x402,2026-09-02,300,1,\n"
	want := must(ParseCSV([]byte(clean), 0))
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":  strings.NewReplacer(",", ";", "0.5", "0,5").Replace(clean),
		"tabs":        strings.ReplaceAll(clean, ",", "\t"),
		"blank lines": "\n" + clean + ",,,,,\n  \n\n",
		"rearranged":  "\"\",Failed, Score ,uptime,day,kind,ref\n1,1,300.0,NA,2026-09-02,X402,a/b\n2,0,900,0.5,2026-09-01,mcp,a/a",
	} {
		if got, err := ParseCSV([]byte(text), 0); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v, %+v", name, err, got)
		}
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	const head = "ref,kind,day,score,failed,horizon_days\na/a,mcp,2026-09-01,900,0,30\n"
	for text, want := range map[string]string{
		"":                                     "it is empty",
		"ref,kind,day,score\n":                 "no column failed",
		"ref,kind,day,score,failed,score\n":    `"score" twice`,
		head + "a/b,mcp,2026-09-01,900\n":      "line 3: wrong number of fields",
		head + ",mcp,2026-09-01,9,0,30":        "line 3: ref is",
		head + "a/b,http,2026-09-01,9,0,30":    "line 3: kind is",
		head + "a/b,mcp,9/1/2026,9,0,30":       "line 3: day is",
		head + "a/b,mcp,2026-09-01,NaN,0,30":   "line 3: score is",
		head + "a/b,mcp,2026-09-01,1001,0,":    "line 3: score is",
		head + `a/b,mcp,2026-09-01,"1,000",0,`: "line 3: score is",
		head + "a/b,mcp,2026-09-01,1.000,0,":   "line 3: score is",
		head + "a/b,mcp,2026-09-01,-1,0,":      "line 3: score is",
		head + "a/b,mcp,2026-09-01,9,2,30":     "line 3: failed is",
		head + "a/b,mcp,2026-09-01,9,,30":      "line 3: failed is",
		head + "a/b,mcp,2026-09-01,9,0,90":     "line 3: horizon_days is",
	} {
		if _, err := ParseCSV([]byte(text), 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := ParseCSV([]byte(head), 90); err == nil {
		t.Error("outcomes after 30 days were taken for those after 90")
	}
}

func TestAFilesListingCountsOnceInAWindow(t *testing.T) {
	text := "ref,kind,day,score,failed\n"
	for day := store.Day(20_199); day >= 20_000; day-- {
		text += fmt.Sprintf("a/a,mcp,%s,900,0\n", day)
	}
	if r := must(ParseCSV([]byte(text), 0)).Result(); r.N != 3 || r.LeftOut.Repeated != 197 || r.LastDay != store.Day(20_180).String() {
		t.Errorf("%+v", r)
	}
}

func TestTheAUCIsTheShareOfPairsWon(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		rows, spread := make([]Row, random.IntN(12)), 1+random.IntN(5)
		for i := range rows {
			rows[i] = Row{Score: random.IntN(spread), Failed: random.IntN(2) == 0}
		}
		won, pairs := 0.0, 0.0
		for _, survivor := range rows {
			for _, failure := range rows {
				if !survivor.Failed && failure.Failed {
					pairs, won = pairs+1, won+float64(1+max(-1, min(1, survivor.Score-failure.Score)))/2
				}
			}
		}
		result := Sample{Rows: rows}.Result()
		if got := result.AUC; (got == nil) != (pairs == 0) || (got == nil) != (result.Missing != "") || got != nil && math.Abs(*got-won/pairs) > 1e-11 {
			t.Fatalf("%+v won %v of %v, and gives %+v", rows, won, pairs, result)
		}
	}
}

func TestHorizons(t *testing.T) {
	for given, want := range map[string]int{"90": 90, "30d": 30, "168h": 7, "6d": 0, "25h": 0, "-90": 0, "": 0, "3651": 0, "soon": 0} {
		if got, err := ParseHorizon(given); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: %d, %v", given, got, err)
		}
	}
}
