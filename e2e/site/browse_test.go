package site_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mcplookout/lookout/e2e/browser"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/sample"
)

func TestSearchReadADiffAndOpenAScorecard(t *testing.T) {
	w := sample.New(t)
	w.Live(8)
	origin, b := serve(t, w.Observatory), browser.Start(t)

	b.Open(origin)
	b.Shows("#changes", sample.Tides, "add_note: description changed")
	b.Fill("input[name=q]", "spring tide")
	b.Follow(".search button")
	if rows := b.Text("tbody"); !strings.Contains(rows, sample.Tides) || strings.Contains(rows, sample.Notes) {
		t.Fatalf("a search by a tool's name found:\n%s", rows)
	}
	b.Follow("tbody a")
	b.Shows("h1", sample.Tides)
	b.Shows(".glance", "serving", "2025-11-25", "FAILED")
	b.Shows("#baseline", "approved by the maintainer")
	b.Shows("#interval", "every 12 hours")
	b.Shows("#runs summary", "serving 15", "not_serving 1")

	const diff = "//li[contains(., 'description changed')]/p[contains(@class, 'diff')]"
	if removed, added := b.Text(diff+"/del"), b.Text(diff+"/ins"); removed != "feet" || added != "metres" {
		t.Errorf("the diff takes out %q and puts in %q", removed, added)
	}
	b.Shows("#check-surface_unchanged_vs_approved", "FAILED", "get_tide", "Remedy", "Limits")
	if strings.Contains(b.Text("#check-reachability"), "Limits") {
		t.Error("a verified check is open from the start")
	}
	b.Click("#check-reachability summary")
	b.Shows("#check-reachability", "One vantage at one moment")

	b.Follow("//a[. = 'Scorecard']")
	b.Shows("#grade", "of 1000", "Reliability", "No cap applies")
	b.Shows("#trust", "depth")
	b.Shows("#corrections", "maintenance window", "Excluded run")
	if !b.Has("#grade svg[aria-label^='Grade: ']") {
		t.Error("the scorecard has no history")
	}

	b.Follow("//nav/a[. = 'Servers']")
	b.Fill("select[name=availability]", "silent")
	b.Follow("//button[. = 'Apply']")
	if rows := b.Text("tbody"); !strings.Contains(rows, sample.Ferries) || b.Has("tbody tr + tr") {
		t.Errorf("the filter left:\n%s", rows)
	}

	// By keyboard alone: skip the navigation, paste an endpoint's URL, and land on its report.
	b.Open(origin)
	b.Press(kb.Tab)
	b.Shows(":focus", "Skip to the content")
	b.Press(kb.Enter + kb.Tab + w.Servers[sample.Notes].URL)
	b.Enter()
	b.Shows("h1", sample.Notes)
	b.Shows("#tools mark", "hidden characters spelling “"+sample.HiddenWords+"”")
}

func TestTheReportsCommandVerifiesItsDownloads(t *testing.T) {
	lookout, mock := harness.New(t), testbed.NewServer(t)
	origin, b := lookout.Serve("--contact", "ops@example.com").URL, browser.Start(t)
	b.Open(origin)
	b.Shows("main", "Nothing is being watched yet", "lookout track", origin+"/mcp")
	b.Follow("//a[. = 'Contact']")
	b.Shows("#contact", "ops@example.com")

	lookout.Run("track", mock.URL, "--name", "acme/tides")
	testbed.Eventually(t, "the first run is on the report", func() bool {
		b.Open(origin + "/servers/acme/tides")
		return b.Has("#evidence")
	})
	var downloads []struct{ Name, Href string }
	b.Evaluate(`[...document.querySelectorAll("#evidence a[download]")].map(a => ({Name: a.download, Href: a.href}))`, &downloads)
	folder := t.TempDir()
	for _, d := range downloads {
		response, err := http.Get(d.Href)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if err := os.WriteFile(filepath.Join(folder, d.Name), body, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, command := range []string{b.Text("#evidence pre"), "lookout verify --keys keys.json " + b.Text("#evidence .hint code")} {
		verify := lookout.Command(strings.Fields(command)[1:]...)
		verify.Dir = folder
		if out, err := verify.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", command, err, out)
		}
	}
}
