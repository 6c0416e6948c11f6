package server_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/server"
)

// numberedTools lists tools whose descriptions are their numbers and then the text.
func numberedTools(count int, text string) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf(`{"name":"t%d","description":"Number %d. %s","inputSchema":{"type":"object"}}`, i, i, text)
	}
	return "[" + strings.Join(list, ",") + "]"
}

func TestToolsOverAMebibyteArePagedAndNoneIsLost(t *testing.T) {
	t.Parallel()
	const tools = 22
	i := newInstance(t, server.Options{})
	i.Watch("acme/tides", numberedTools(tools, strings.Repeat("tide ", 10_000)))
	var pages []string
	for next := "/servers/acme/tides"; next != "" && len(pages) < tools; {
		page := open(t, i, next)
		pages, next = append(pages, page.text("tools")), ""
		for n := range page.Descendants() {
			if link := attribute(n, "href"); attribute(n, "rel") == "next" && strings.HasSuffix(link, "#tools") {
				next = strings.TrimSuffix(link, "#tools")
			}
		}
	}
	if len(pages) != 2 {
		t.Errorf("%d pages, want 2", len(pages))
	}
	all := strings.Join(pages, " ")
	for n := range tools {
		if shown := strings.Count(all, fmt.Sprintf("Number %d.", n)); shown != 1 {
			t.Errorf("tool %d is shown %d times", n, shown)
		}
	}
}

// prove makes an active claim, and returns it with the form that shows its page.
func (c claimable) prove() (secret, fingerprint, form string) {
	asked := claimIn(c.want(201, "pending", "POST /api/v1/claims", "", `{"target":"acme/tides"}`))
	c.publish(asked.Token)
	active := claimIn(c.want(200, "active", "POST /api/v1/claims/verify?target=acme/tides", asked.Secret, ""))
	return asked.Secret, active.Latest.SurfaceFingerprint, url.Values{"target": {"acme/tides"}, "secret": {asked.Secret}, "action": {"verify"}}.Encode()
}

func TestTheClaimPageSaysThatAListIsTooLargeToShow(t *testing.T) {
	t.Parallel()
	c := newClaimable(t, `[{"name":"t","description":"Number 0.","inputSchema":{"type":"object"},"_meta":{"n":"`+strings.Repeat("0", 2<<20)+`"}}]`)
	_, fingerprint, form := c.prove()
	page := c.want(200, "is over 2 MiB", "POST /maintainers/claim", "", form).Body.String()
	if strings.Contains(page, "Number 0.") || !strings.Contains(page, `value="`+fingerprint+`"`) {
		t.Errorf("want the form that approves the list, without the list: %.5000s", page)
	}
}

func TestTheClaimPageCountsTheChangesPastTheFirst200(t *testing.T) {
	t.Parallel()
	c := newClaimable(t, numberedTools(203, "Old."))
	secret, fingerprint, form := c.prove()
	c.want(200, "maintainer", "POST /api/v1/claims/approve", secret, `{"target":"acme/tides","surface_fingerprint":"`+fingerprint+`"}`)
	c.watched.SetTools(numberedTools(203, "New."))
	c.Run("acme/tides")
	page := c.want(200, "200 changes since the baseline, and 3 more that are not shown", "POST /maintainers/claim", "", form).Body.String()
	for n := range 203 {
		if !strings.Contains(page, fmt.Sprintf("Number %d. New.", n)) {
			t.Errorf("tool %d is not there to review", n)
		}
	}
}
