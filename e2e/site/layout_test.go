package site_test

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/browser"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/internal/testbed/sample"
	"github.com/mcplookout/lookout/store"
)

var (
	shots = flag.String("shots", "", "save screenshots in this `folder`, of 45 days and all the real tool lists")
	only  = flag.String("only", "", "visit only the pages whose names match this `pattern`")
)

type visit struct {
	name, path string
	status     int
}

// flaws names what a page must not have at any width.
const flaws = `[
	document.documentElement.scrollWidth > innerWidth && "it scrolls sideways",
	document.querySelectorAll("h1").length != 1 && "it has not one h1",
	getComputedStyle(document.body).display != "flex" && "its style sheet is not applied",
	...[...document.images].map(e => (!e.alt || !e.naturalWidth) && "an image is broken or has no text: " + e.src),
	...[...document.querySelectorAll("input:not([type=hidden]), select")].map(e => !e.labels.length && !e.ariaLabel && "a field has no label: " + e.name),
	...[...document.querySelectorAll("a[href^='#']")].map(e => !document.getElementById(e.hash.slice(1)) && "a link leads nowhere: " + e.hash),
	...[...document.querySelectorAll("[id]")].map(e => document.getElementById(e.id) != e && "an id is repeated: " + e.id),
].filter(Boolean)`

func TestEveryPageFitsWideAndNarrow(t *testing.T) {
	testbed.Slow(t)
	w, days := sample.New(t), 8
	if *shots != "" {
		if err := os.MkdirAll(*shots, 0o750); err != nil {
			t.Fatal(err)
		}
		days = 45
		delayAnswers(w.Servers[sample.Tides])
	}
	full := serve(t, w.Observatory)
	w.Live(days)
	empty := serve(t, observatory.New(t))

	b, wanted := browser.Start(t), regexp.MustCompile(*only)
	look := func(origin string, visits ...visit) {
		for _, v := range visits {
			if wanted.MatchString(v.name) {
				inspect(t, b, origin, v)
			}
		}
	}
	look(full, visit{"overview-small", "/", 200}, visit{"report", "/servers/" + sample.Tides, 200})
	addRealLists(t, w)
	look(full,
		visit{"overview", "/", 200},
		visit{"directory", "/servers", 200},
		visit{"directory-search", "/servers?q=create+issue&response=answered", 200},
		visit{"directory-nothing", "/servers?q=zzzz", 200},
		visit{"report-hidden", "/servers/" + sample.Notes, 200},
		visit{"report-gated", "/servers/" + sample.Vault, 200},
		visit{"report-silent", "/servers/" + sample.Ferries, 200},
		visit{"report-not-mcp", "/servers/" + sample.Parked, 200},
		visit{"report-stale", "/servers/" + sample.Paused, 200},
		visit{"report-package", "/servers/" + sample.Package, 200},
		visit{"report-unprobed", "/servers/com.example/waiting", 200},
		visit{"report-real", "/servers/real/changing", 200},
		visit{"report-x402", "/servers/" + sample.Weather, 200},
		visit{"history", "/servers/real/changing?view=history", 200},
		visit{"runs", "/servers/" + sample.Tides + "?view=runs", 200},
		visit{"tool-dropped", "/servers/" + sample.Notes + "?tool=none", 404},
		visit{"ranking-x402", "/scores?list=x402", 200},
		visit{"tool", "/servers/" + sample.Notes + "?tool=add_note", 200},
		visit{"ranking", "/scores", 200},
		visit{"ranking-trust", "/scores?list=trust", 200},
		visit{"scorecard", "/scores/" + sample.Tides, 200},
		visit{"scorecard-capped", "/scores/" + sample.Weather, 200},
		visit{"scorecard-unrated", "/scores/com.example/waiting", 200},
		visit{"corrections", "/corrections", 200},
		visit{"methodology", "/methodology", 200},
		visit{"agents", "/agents", 200},
		visit{"probe", "/probe", 200},
		visit{"keys", "/keys", 200},
		visit{"ambiguous", "/servers/tides", 300},
		visit{"unknown", "/servers/nobody/nothing", 404},
		visit{"lost", "/nowhere", 404})
	fleet := sample.Backtested(t)
	look(serve(t, fleet.Observatory), visit{"backtest", "/scores/backtest", 200}, visit{"cohorts", "/scores/cohorts", 200},
		visit{"scorecard-backtested", "/scores/" + fleet.Members[1].Ref, 200})
	look(empty, visit{"empty-overview", "/", 200}, visit{"empty-directory", "/servers", 200}, visit{"empty-ranking", "/scores", 200},
		visit{"empty-corrections", "/corrections", 200}, visit{"empty-keys", "/keys", 200})
}

func inspect(t *testing.T, b *browser.Browser, origin string, v visit) {
	if status := b.Open(origin + v.path); status != v.status {
		t.Errorf("%s: status %d, want %d", v.path, status, v.status)
	}
	examine(t, b, v.name)
}

// examine looks at the page that is open.
func examine(t *testing.T, b *browser.Browser, name string) {
	for size, width := range map[string]int64{"wide": 1280, "narrow": 360} {
		b.Resize(width, 800)
		var found []string
		if b.Evaluate(flaws, &found); len(found) > 0 {
			t.Errorf("%s, %s: %s", name, size, strings.Join(found, "; "))
		}
		for _, scheme := range []string{"light", "dark"} {
			if *shots != "" {
				b.Prefer(scheme)
				b.Screenshot(filepath.Join(*shots, name+"."+size+"."+scheme+".png"))
			}
		}
	}
}

// delayAnswers gives a loopback server a latency worth plotting.
func delayAnswers(server *testbed.Server) {
	random := rand.New(rand.NewPCG(1, 2))
	var delay atomic.Int64
	server.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "server/discover" {
			delay.Store(int64(14 + 5*random.ExpFloat64()))
		}
		time.Sleep(time.Duration(delay.Load()) * time.Millisecond)
		return false
	})
}

// addRealLists serves published tool lists from loopback, and lets one server go through real changes.
func addRealLists(t *testing.T, w *sample.World) {
	lists, _ := filepath.Glob(filepath.Join(testbed.Data(t, "tools/lists"), "*.json"))
	pairs, _ := filepath.Glob(filepath.Join(testbed.Data(t, "tools/pairs"), "github__*"))
	if len(lists) < 60 || len(pairs) < 6 {
		t.Fatalf("%d lists and %d pairs are too few", len(lists), len(pairs))
	}
	if *shots == "" || *only != "" {
		lists = lists[:10]
	}
	server := testbed.NewServer(t)
	for _, path := range lists {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		server.SetTools(toolsOf(t, path))
		w.Put(store.Listing{Ref: "real." + strings.Replace(name, "__", "/", 1)}, server.URL+"?list="+name)
		w.Run("real." + strings.Replace(name, "__", "/", 1))
	}
	changing := w.List("real/changing", "", "", testbed.TwoTools)
	for _, pair := range pairs[len(pairs)-6:] {
		changing.SetTools(toolsOf(t, filepath.Join(pair, "after.json")))
		w.Run("real/changing")
	}
	w.List("com.example/waiting", "", "", testbed.TwoTools)
}

func toolsOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	var list struct{ Tools json.RawMessage }
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(list.Tools)
}
