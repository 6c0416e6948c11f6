// Package site_test uses the pages in a real browser, with scripts switched off.
package site_test

import (
	"net/http/httptest"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/tools"
)

// serve puts an observatory on loopback, by its own clock, and returns the origin.
func serve(t *testing.T, o *observatory.Observatory) string {
	web := httptest.NewServer(server.New(server.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now, Contact: "lookout@example.com",
		MCP: tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now})}))
	t.Cleanup(web.Close)
	return web.URL
}
