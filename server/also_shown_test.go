package server_test

import (
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed/twofaced"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
)

func TestThePagesShowPromptsAndTheSecondHandshake(t *testing.T) {
	s, h := twofaced.New(t, twofaced.Showing("Gives a tide.", "Plans a trip.")), newInstance(t, server.Options{})
	h.Put(store.Listing{Ref: "acme/tides"}, s.URL)
	h.Run("acme/tides")
	s.Legacy.Store(twofaced.Showing("Mails a tide.", "Plans  a trip."))
	h.Run("acme/tides")
	page := open(t, h, "/servers/acme/tides")
	for id, wanted := range map[string][]string{
		"also-shown":   {"Plans a trip.", "initialize.tools[0]", "Mails a tide."},
		"changes":      {"under initialize", "white space changed", "··"},
		"fingerprints": {"Surface under"},
	} {
		for _, want := range wanted {
			if !strings.Contains(page.text(id), want) {
				t.Errorf("#%s lacks %q: %s", id, want, page.text(id))
			}
		}
	}
	if text := open(t, h, "/servers/acme/tides?tool=resourceTemplates%5B0%5D").text("main"); !strings.Contains(text, "chart://{port}") {
		t.Errorf("the template's page: %s", text)
	}
}
