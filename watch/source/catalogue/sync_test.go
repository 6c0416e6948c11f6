package catalogue

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/internal/testbed"
	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
	"github.com/mcplookout/lookout/store"
)

const tides = "org.example/tides"

func TestRealRegistry(t *testing.T) {
	w := newWorld(t)
	file, err := os.ReadFile(testbed.Data(t, "registry/registry-2025-12-12-envelope.json"))
	w.check(err)
	w.check(w.Load(file))
	if s := w.sync(false); s.Records != 2628 || s.Listings != 1055 || s.Added != 1055 || len(s.Skipped) > 0 {
		t.Fatalf("first sync: %+v", s)
	}
	first, remotes := w.listings(), 0
	for _, l := range first {
		remotes += len(l.Details.Remotes)
	}
	if remotes != 606 {
		t.Errorf("%d remotes in the latest versions", remotes)
	}
	for _, full := range []bool{false, true, true} {
		if s := w.sync(full); s.Full != full || s.Listings != 1055 || s.Added+s.Changed+s.Deleted+s.Gone > 0 {
			t.Errorf("a later sync: %+v", s)
		}
	}
	if diff := cmp.Diff(first, w.listings()); diff != "" {
		t.Error(diff)
	}
	w.expectHistory()
}

func TestRealSnakeCaseFile(t *testing.T) {
	w := newWorld(t)
	file, err := os.ReadFile(testbed.Data(t, "registry/registry-2025-09-15-snake-case.json"))
	w.check(err)
	w.answer(string(file))
	if s := w.sync(false); s.Records != 301 || s.Listings != 210 {
		t.Errorf("%+v", s)
	}
	w.sync(false)
	w.sync(true)
	w.expectHistory()
}

// Each story ends the same whether it is read in increments or in full.
func eitherWay(t *testing.T, story func(w *world, sync func() Summary)) {
	for _, full := range []bool{false, true} {
		t.Run(fmt.Sprint("full=", full), func(t *testing.T) {
			w := newWorld(t)
			story(w, func() Summary { return w.sync(full) })
		})
	}
}

func TestALifeOfChanges(t *testing.T) {
	eitherWay(t, func(w *world, sync func() Summary) {
		w.publish(tides, "9", `,"description":"Tides"`+remote("https://a.example/mcp"))
		published := w.now
		sync()
		w.publish(tides, "10", `,"description":"Tides\u0000"`+remote("https://b.example/mcp"))
		if s := sync(); s.Changed != 1 || !w.listing(tides).Details.PublishedAt.Equal(published) {
			w.t.Errorf("%+v, %+v", s, w.listing(tides))
		}
		w.SetStatus(w.tick(), tides, "9", "deprecated", "old")
		sync()
		w.SetStatus(w.tick(), tides, "10", "deprecated", "")
		sync()
		w.expectWatched("https://b.example/mcp")

		w.publish("org.example/other", "1", "")
		sync()
		w.SetStatus(w.tick(), tides, "10", "deleted", "") // promotes 9, which is not marked as updated
		sync()
		w.expectWatched("https://a.example/mcp")
		w.SetStatus(w.tick(), tides, "9", "deleted", "spam")
		if s := sync(); s.Deleted != 1 || w.listing(tides).Details.StatusMessage != "spam" {
			w.t.Errorf("%+v, %+v", s, w.listing(tides))
		}
		sync()
		w.expectWatched()
		w.expectHistory(`version "9">"10"`, `description "Tides">"Tides\u0000"`,
			`remotes ["streamable-http https://a.example/mcp"]>["streamable-http https://b.example/mcp"]`,
			`status "active">"deprecated"`,
			`status_message >"old"`, `version "10">"9"`, `description "Tides\u0000">"Tides"`,
			`remotes ["streamable-http https://b.example/mcp"]>["streamable-http https://a.example/mcp"]`,
			`status "deprecated">"deleted"`)
	})
}

func TestDeletingAnOldVersionChangesNothing(t *testing.T) {
	for _, status := range []string{"deleted", "deprecated"} {
		eitherWay(t, func(w *world, sync func() Summary) {
			w.publish(tides, "1", "")
			w.publish(tides, "2", "")
			w.publish("org.example/other", "1", "")
			w.Fault(func(out http.ResponseWriter, r *http.Request) bool { // a mirror with no route for versions
				missing := strings.HasSuffix(r.URL.Path, "/versions")
				if missing {
					http.NotFound(out, r)
				}
				return missing
			})
			sync()
			w.SetStatus(w.tick(), tides, "1", status, "")
			sync()
			w.expectHistory()
		})
	}
}

func TestIncrementsAgreeWithAFreshRead(t *testing.T) {
	w := newWorld(t)
	round := 0
	rapid.Check(t, func(rt *rapid.T) {
		round++
		name := fmt.Sprintf("org.example/s%d", round)
		statuses := []string{"active"}
		w.publish(name, "0", "")
		w.sync(false)
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"publish", "deleted", "deleted", "deprecated", "active", "sync"}), 0, 10).Draw(rt, "steps") {
			switch step {
			case "publish":
				w.publish(name, fmt.Sprint(len(statuses)), "")
				statuses = append(statuses, "active")
			case "sync":
				w.sync(false)
			default:
				version := rapid.IntRange(0, len(statuses)-1).Draw(rt, "version")
				w.SetStatus(w.tick(), name, fmt.Sprint(version), step, "")
				statuses[version] = step
			}
		}
		w.sync(false)
		got := w.listing(name)
		wantStatus, wantVersion := "deleted", got.Details.Version
		for version, status := range statuses {
			if status != "deleted" {
				wantStatus, wantVersion = status, fmt.Sprint(version)
			}
		}
		if string(got.Status) != wantStatus || got.Details.Version != wantVersion {
			rt.Fatalf("versions are %q, but the listing is %s at %s", statuses, got.Status, got.Details.Version)
		}
		w.Drop(name)
	})
}

func TestWhichRemotesAreEndpoints(t *testing.T) {
	w := newWorld(t)
	w.publish("org.example/a", "1", `,"remotes":[{"type":"sse","url":"https://a.example/sse"},{"type":"streamable-http","url":"https://A.example:443/mcp"}]`)
	w.publish("org.example/b", "1", remote("https://a.example/mcp"))
	w.publish("org.example/package", "1", `,"packages":[{"registryType":"npm","identifier":"tides"}]`)
	unusable := []string{"https://{tenant}.example/mcp", "https://a.example/<KEY>/mcp", "https://a.example/%7Bid%7D", "ftp://a.example", "",
		"https://a.example/mcp?api_key=hunter2", "https://a.example/" + strings.Repeat("x", 3000)}
	for i, url := range unusable {
		w.publish(fmt.Sprint("org.example/u", i), "1", remote(url))
	}
	if s := w.sync(false); s.Listings != 3+len(unusable) {
		t.Errorf("%+v", s)
	}
	for i := range unusable {
		if r := w.listing(fmt.Sprint("org.example/u", i)).Details.Remotes[0]; r.NotProbed == "" || strings.Contains(r.URL, "hunter2") {
			t.Errorf("%+v", r)
		}
	}
	w.expectWatched("https://a.example/mcp", "https://a.example/sse")
	w.SetStatus(w.tick(), "org.example/a", "1", "deleted", "")
	w.sync(false)
	w.expectWatched("https://a.example/mcp")
}

func TestBadRecordsAreSkipped(t *testing.T) {
	eitherWay(t, func(w *world, sync func() Summary) {
		w.fill(3)
		w.publish(tides, "1", remote("https://a.example/mcp"))
		mine := store.Listing{Ref: "acme/mine", Kind: store.MCP, Source: store.SourceOperator, Status: store.Active}
		w.check(w.archive.Listings.Put(w.t.Context(), w.now, store.ListingUpdate{Listing: mine}))
		sync()
		w.publish(tides, "2", `,"remotes":7`)
		w.publish("no name", "1", "")
		w.publish(mine.Ref, "1", remote("https://b.example/mcp"))
		if diff := cmp.Diff(map[string]int{"bad_member": 1, "bad_name": 1, "name_taken": 1}, sync().Skipped); diff != "" {
			w.t.Error(diff)
		}
		w.sync(true)
		w.sync(true)
		w.expectHistory()
	})
}

func TestGoneAfterTwoCompleteSweeps(t *testing.T) {
	for name, options := range map[string]func(*testing.T) store.Options{
		"sqlite": func(t *testing.T) store.Options { return store.Options{Dir: t.TempDir()} },
		"postgres": func(t *testing.T) store.Options {
			var postgres testbed.SharedPostgres
			t.Cleanup(postgres.Stop)
			return store.Options{PostgresURL: postgres.Database(t)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldOn(t, options(t))
			w.publish("org.example/stays", "1", "")
			w.publish(tides, "1", remote("https://a.example/mcp"))
			w.sync(false)
			w.Drop(tides)
			for day := range 2 {
				w.sync(false)
				w.expectWatched("https://a.example/mcp")
				w.now = w.now.Add(24 * time.Hour)
				if s := w.sync(false); !s.Full || s.Gone != day {
					t.Errorf("day %d: %+v", day, s)
				}
			}
			w.expectWatched()
			w.publish(tides, "1", remote("https://a.example/mcp"))
			w.sync(false)
			w.sync(true)
			w.expectWatched("https://a.example/mcp")
			w.expectHistory(`status "active">"gone"`, `status "gone">"active"`)
		})
	}
}

func TestBrokenSweepsMarkNothingGone(t *testing.T) {
	for name, c := range map[string]struct {
		body  string
		times int
	}{
		"empty":      {`{"servers":[]}`, 3},
		"null":       {`{"servers":null}`, 3},
		"a page":     {`<html>Down for maintenance</html>`, 3},
		"unreadable": {`{"servers":[1,2,{"name":"a.b/c"}]}`, 3},
		"endless":    {`{"servers":[{"name":"a.b/c"}],"metadata":{"nextCursor":"x"}}`, 3},
		"shrunk":     {`{"servers":[{"name":"a.b/c"}]}`, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fill(30)
			w.sync(false)
			w.answer(c.body)
			for i := range c.times {
				if s, err := w.try(true); i == 0 && err == nil && s.Doubt == "" {
					t.Errorf("taken as complete: %+v", s)
				}
			}
			w.expectHistory()
		})
	}
}

// endAfter has the list end early with this page, after the first records of tides.
func (w *world) endAfter(records int, lastPage string, versionsRoute bool) {
	w.Fault(func(out http.ResponseWriter, r *http.Request) bool {
		switch query := r.URL.Query(); {
		case strings.HasSuffix(r.URL.Path, "/versions") && !versionsRoute:
			http.NotFound(out, r)
		case query.Has("cursor"):
			fmt.Fprint(out, lastPage)
		default:
			query.Set("limit", fmt.Sprint(records))
			r.URL.RawQuery = query.Encode()
			return false
		}
		return true
	})
}

func TestASweepThatEndsBetweenVersionsInventsNoChange(t *testing.T) {
	for name, c := range map[string]struct {
		// Versions are published in this order, before and after the first sync.
		before, after []string
		deleted       string
		history       []string
		needsRoute    bool
	}{
		"unchanged":        {before: []string{"1", "2", "3"}},
		"first seen":       {after: []string{"1", "2", "3"}, needsRoute: true},
		"rolled back":      {before: []string{"1", "2", "3"}, deleted: "3", history: []string{`version "3">"2"`}},
		"rolled back to 9": {before: []string{"8", "9", "10"}, deleted: "10", history: []string{`version "10">"9"`}, needsRoute: true},
		"replaced":         {before: []string{"1", "2"}, after: []string{"3"}, deleted: "2", history: []string{`version "2">"3"`}, needsRoute: true},
	} {
		for _, route := range []bool{true, false} {
			if c.needsRoute && !route {
				continue
			}
			for cut, lastPage := range []string{`{"servers":[]}`, `{"servers":null}`, `{"servers":[]}`} {
				t.Run(fmt.Sprintf("%s/route=%t/records=%d", name, route, cut+1), func(t *testing.T) {
					w := newWorld(t)
					w.publish("org.example/z", "1", "")
					for _, version := range c.before {
						w.publish(tides, version, "")
					}
					for _, version := range c.before { // so that none was updated before the latest
						w.SetStatus(w.now, tides, version, "active", "")
					}
					w.sync(true)
					for _, version := range c.after {
						w.publish(tides, version, "")
					}
					if c.deleted != "" {
						w.SetStatus(w.tick(), tides, c.deleted, "deleted", "")
					}
					w.endAfter(cut+1, lastPage, route)
					w.sync(true)
					w.Fault(nil)
					w.sync(true)
					w.expectHistory(c.history...)
				})
			}
		}
	}
}

func TestAListThatLacksTheLatestVersion(t *testing.T) {
	const record = `{"name":"` + tides + `","version":"%d","_meta":{"io.modelcontextprotocol.registry/official":
		{%s"publishedAt":"2026-01-0%[1]dT00:00:00Z","updatedAt":"2026-01-0%[3]dT00:00:00Z"}}}`
	for name, c := range map[string]struct {
		was, is string
		route   bool
		history []string
	}{
		"a backport":          {fmt.Sprintf(record, 2, `"isLatest":true,`, 2), fmt.Sprintf(record, 3, `"isLatest":false,`, 3), false, nil},
		"lacking everywhere":  {fmt.Sprintf(record, 2, `"isLatest":true,`, 2), fmt.Sprintf(record, 1, `"isLatest":false,`, 2), true, nil},
		"unmarked, and older": {fmt.Sprintf(record, 2, "", 2), fmt.Sprintf(record, 1, "", 2), false, nil},
		"unmarked, and newer": {fmt.Sprintf(record, 2, "", 2), fmt.Sprintf(record, 3, "", 3), false, []string{`version "2">"3"`}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, only := range []string{c.was, c.is} {
				w.Fault(func(out http.ResponseWriter, r *http.Request) bool {
					if strings.HasSuffix(r.URL.Path, "/versions") && !c.route {
						out.WriteHeader(http.StatusNotFound)
					}
					fmt.Fprintf(out, `{"servers":[%s]}`, only)
					return true
				})
				w.sync(true)
			}
			w.expectHistory(c.history...)
		})
	}
}

func TestAnExportIsNotAskedForVersions(t *testing.T) {
	w := newWorld(t)
	w.URL += "/export.json"
	w.answer(`{"servers":[{"name":"a.b/c","_meta":{"io.modelcontextprotocol.registry/official":{"isLatest":false,"updatedAt":"2026-01-01T00:00:00Z"}}}]}`)
	for range 2 {
		if s, asked := w.sync(false), w.Requests(); s.Listings != 1 || len(asked) != 1 {
			t.Errorf("%+v after %q", s, asked)
		}
	}
}

func TestResuming(t *testing.T) {
	for _, cursorKept := range []bool{true, false} {
		w := newWorld(t)
		w.fill(199)
		w.publish("org.fill/t", "1", "") // the last of the second page, and the latest of its name
		w.Publish(w.now.Add(-time.Minute), `{"name":"org.fill/t","version":"2"}`)
		w.publish("org.fill/u", "1", "")
		fail := func(status, from, to int) {
			n := 0
			w.Fault(func(out http.ResponseWriter, _ *http.Request) bool {
				if n++; n < from || n > to {
					return false
				}
				out.Header().Set("Retry-After", "0")
				out.WriteHeader(status)
				return true
			})
		}
		fail(http.StatusServiceUnavailable, 3, 100)
		if _, err := w.try(false); err == nil || !strings.Contains(err.Error(), "after record 200") || len(w.listings()) != 199 {
			t.Fatalf("%d listings, %v", len(w.listings()), err)
		}
		records := 2
		if fail(http.StatusTooManyRequests, 1, 2); !cursorKept {
			records = 202
			fail(http.StatusBadRequest, 1, 1)
		}
		if s := w.sync(false); s.Resumed != cursorKept || s.Records != records || s.Listings != 201 || w.listing("org.fill/t").Details.Version != "1" {
			t.Errorf("%+v", s)
		}
		w.Requests()
		if w.sync(false); len(w.Requests()) != 1 {
			t.Error("an idle sync took more than one request")
		}
		w.expectHistory()
	}
}

func TestARecordBeyondOurLimitsIsNotAbsent(t *testing.T) {
	for name, field := range map[string]string{
		"deep":  strings.Repeat("[", 500) + strings.Repeat("]", 500),
		"large": `"` + strings.Repeat("a", 1<<20) + `"`,
	} {
		w := newWorld(t)
		w.fill(3)
		w.publish("com.acme/tides", "1", "")
		w.sync(true)
		w.Drop("com.acme/")
		w.publish("com.acme/tides", "2", `,"extra":`+field)
		for range 3 {
			if summary := w.sync(true); summary.Gone != 0 || summary.Doubt != "" || summary.Skipped["unreadable"] != 1 {
				t.Errorf("%s: %+v", name, summary)
			}
		}
	}
}

func TestAPassEndsAtItsLimits(t *testing.T) {
	for _, nearly := range []pass{{Pages: maxPages - 2}, {Records: maxRecords - 2}} {
		w := newWorld(t)
		w.publish("com.acme/tides", "1", "")
		registry := w.sync(true).Registry
		pages := 0
		w.Fault(func(out http.ResponseWriter, _ *http.Request) bool {
			pages++
			fmt.Fprintf(out, `{"servers":[{"name":"org.fill/s%d"}],"metadata":{"nextCursor":"%[1]d"}}`, pages)
			return true
		})
		nearly.Began = w.now
		w.check((&state{Registry: registry, Sweeps: 5, Pass: &nearly}).save(t.Context(), w.archive.Settings))
		if _, err := w.try(true); err == nil || !strings.Contains(err.Error(), "never end") || pages != 2 || w.listing("com.acme/tides").Status != store.Active {
			t.Errorf("after %d pages: %v", pages, err)
		}
	}
}
