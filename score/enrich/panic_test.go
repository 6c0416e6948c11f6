package enrich

import (
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestAPanicInAPoolEndsOnlyTheRound(t *testing.T) {
	for pool, list := range map[string]func(*world){
		serviceGitHub:  func(w *world) { w.list("io.github.acme/a", "acme/a") },
		serviceDepsDev: func(w *world) { w.list("acme/a", "", "a") },
		serviceRDAP: func(w *world) { // The host is only named. Nothing here probes.
			w.check(w.Store.Listings.Put(w.Context(), w.Now(), store.ListingUpdate{
				Listing: store.Listing{Ref: "x402/acme.com", Kind: store.X402, Source: store.SourceBazaar, Status: store.Active}, URLs: []string{"https://acme.com/"},
			}))
		},
	} {
		t.Run(pool, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			list(w)
			// Progress is called on the goroutine of the pool that has work.
			_, err := testbed.Must(New(w.Options)).Round(t.Context(), Work{Store: w.Store, Progress: func(int) { panic("in a pool") }})
			if err == nil || !strings.Contains(err.Error(), "a bug in Lookout: panic: in a pool") {
				t.Fatalf("got %v", err)
			}
			for _, progress := range w.round() {
				if (progress.Answered == 1) != (progress.Service == pool) || progress.Failed > 0 {
					t.Errorf("the next round: %+v", progress)
				}
			}
		})
	}
}
