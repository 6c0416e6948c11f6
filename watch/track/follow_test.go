package track

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestAFileDeclaresRenamesAndDropsServers(t *testing.T) {
	archive := testbed.Must(store.Open(t.Context(), store.Options{Dir: t.TempDir()}))
	defer archive.Close()
	for _, step := range [][2]string{
		{`[{name: a, package: "npm:tides", args: [quiet]}, {name: b, url: "http://127.0.0.1:1/mcp", interval: 5m}]`, "[config/a npm:tides true 0s config/b http://127.0.0.1:1/mcp true 5m0s]"},
		{`[{name: c, package: "npm:tides"}, {name: b, url: "http://127.0.0.1:2/mcp", public: true}]`, "[config/b http://127.0.0.1:2/mcp false 0s config/c npm:tides true 0s]"},
		{`[{name: c, package: "npm:tides"}]`, "[config/c npm:tides true 0s]"},
	} {
		testbed.Must(Declare(t.Context(), archive, testbed.Must(ParseConfig([]byte("servers: "+step[0]), "")).Servers, time.Now()))
		var got []any
		for _, tracked := range testbed.Must(archive.Listings.Tracked(t.Context())) {
			if e := tracked.Endpoint; tracked.Listing.Status.Listed() {
				got = append(got, tracked.Listing.Ref, e.URL, e.Private, e.TrackedInterval)
			}
		}
		if fmt.Sprint(got) != step[1] {
			t.Errorf("%s gives %v", step[0], got)
		}
	}
}
