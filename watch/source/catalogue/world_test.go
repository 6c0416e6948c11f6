package catalogue

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/source/registry"
)

// world is a registry, an archive and a clock. Nothing in it probes.
type world struct {
	*testbed.Registry
	t       testing.TB
	archive *store.Store
	now     time.Time
}

func newWorld(t testing.TB) *world { return newWorldOn(t, store.Options{Dir: t.TempDir()}) }

func newWorldOn(t testing.TB, options store.Options) *world {
	w := &world{Registry: testbed.StartRegistry(), t: t, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	t.Cleanup(w.Close)
	var err error
	w.archive, err = store.Open(t.Context(), options)
	w.check(err)
	t.Cleanup(func() { _ = w.archive.Close() })
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) tick() time.Time {
	w.now = w.now.Add(time.Hour)
	return w.now
}

func (w *world) publish(name, version, more string) {
	w.Publish(w.tick(), fmt.Sprintf(`{"name":%q,"version":%q%s}`, name, version, more))
}

func (w *world) fill(count int) {
	for i := range count {
		w.Publish(w.now, fmt.Sprintf(`{"name":"org.fill/s%06d","version":"1","description":"Tide tables for port %[1]d",
			"remotes":[{"type":"streamable-http","url":"https://h%d.example/%[1]d"}]}`, i, i%20_000))
	}
}

func remote(url string) string { return `,"remotes":[{"type":"streamable-http","url":"` + url + `"}]` }

func (w *world) try(full bool) (Summary, error) {
	address, err := registry.Address(w.URL)
	w.check(err)
	client := fetch.Client{HTTP: netguard.Policy{}.Trusting(address).Client(), Backoff: time.Microsecond}
	defer client.HTTP.CloseIdleConnections()
	w.tick()
	return Sync(w.t.Context(), Options{Store: w.archive, Registry: registry.New(address, client), Full: full, Now: func() time.Time { return w.now }})
}

func (w *world) sync(full bool) Summary {
	w.t.Helper()
	summary, err := w.try(full)
	w.check(err)
	return summary
}

func (w *world) answer(body string) {
	w.Fault(func(out http.ResponseWriter, _ *http.Request) bool {
		_, _ = out.Write([]byte(body))
		return true
	})
}

func (w *world) listing(ref string) store.Listing {
	w.t.Helper()
	l, err := w.archive.Listings.ByRef(w.t.Context(), ref)
	w.check(err)
	return l
}

func (w *world) listings() []store.Listing {
	all, err := w.archive.Listings.Page(w.t.Context(), store.ListingPage{Limit: 10_000})
	w.check(err)
	return all
}

func (w *world) expectWatched(want ...string) {
	w.t.Helper()
	endpoints, err := w.archive.Endpoints.Page(w.t.Context(), 0, 1000)
	w.check(err)
	var got []string
	for _, e := range endpoints {
		if e.Watched {
			got = append(got, e.URL)
		}
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("watching %q, want %q", got, want)
	}
}

// expectHistory takes every event of the archive, oldest first.
func (w *world) expectHistory(want ...string) {
	w.t.Helper()
	events, err := w.archive.Events.Page(w.t.Context(), store.EventPage{Limit: 1000})
	w.check(err)
	var got []string
	for _, e := range slices.Backward(events) {
		got = append(got, fmt.Sprintf("%s %s>%s", e.Detail.Path, e.Detail.Before, e.Detail.After))
		if e.Kind != store.EventListingChanged || e.Since.IsZero() || !e.Since.Before(e.At) {
			w.t.Errorf("odd event %+v", e)
		}
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("history is\n%q, want\n%q", got, want)
	}
}
