package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/server"
)

func TestEachToolsLinkLeadsToThatTool(t *testing.T) {
	names := []string{"twin", "twin", "#1", "#0", "TWIN", "", `a\u200bb`, `a\\u200bb`, strings.Repeat("long", 100) + "1", strings.Repeat("long", 100) + "2"}
	var list []string
	for at, name := range names {
		list = append(list, fmt.Sprintf(`{"name":"%s","description":"Number %d.","inputSchema":{}}`, name, at))
	}
	i := newInstance(t, server.Options{})
	i.Watch("acme/tides", "["+strings.Join(list, ",")+"]")
	// On a later page of a long list, a tool's namesake may be on the page before.
	cursor := fmt.Sprintf("?cursor=3-%.12s", strings.TrimPrefix(i.Endpoint("acme/tides").State.Tools.Digest, "sha256:"))
	for query, shown := range map[string]int{"": len(names), cursor: len(names) - 3} {
		page, reached := open(t, i, "/servers/acme/tides"+query), map[string]bool{}
		for n := range page.Descendants() {
			if link := attribute(n, "href"); strings.Contains(link, "?tool=") {
				_, number, _ := strings.Cut(page.text(attribute(n.Parent.Parent, "id")), "Number ")
				number, _, _ = strings.Cut(number, " ")
				shows(t, link, get(t, i, link), "Number "+number)
				reached[number] = true
			}
		}
		if len(reached) != shown {
			t.Errorf("%q: of %d tools, the page links to %v", query, shown, reached)
		}
	}
}
