package private

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestServeFollowsItsConfigFile(t *testing.T) {
	testbed.Slow(t)
	first, second := testbed.NewServer(t), testbed.NewServer(t)
	path, lookout := filepath.Join(t.TempDir(), "lookout.yaml"), harness.New(t)
	declare := func(flags, name, url string) {
		write(path, fmt.Sprintf("host-gap: 0\n%s\nservers:\n  - name: %s\n    url: %s\n    interval: 1s\n", flags, name, url))
	}
	lookout.Run("track", "http://127.0.0.1:1/mcp", "--name", "by/hand")
	declare("", "tides", first.URL)
	serving := lookout.Serve("--config", path)
	says := func(words string) {
		t.Helper()
		serving.Await("it says "+words, func() bool { return strings.Contains(serving.Output(), words) })
	}
	statuses := func(want string) {
		t.Helper()
		var listed struct {
			Listings []struct {
				Ref    string
				Status string `json:"listing_status"`
			}
		}
		if lookout.JSON(&listed, "list", "--all", "--source", "operator"); fmt.Sprint(listed.Listings) != want {
			t.Fatalf("listed %v, want %s", listed.Listings, want)
		}
	}
	serving.Await("it keeps the server's own interval", func() bool { return serving.Metrics().Runs("qualified") >= 4 })

	declare("workers: many", "notes", second.URL)
	says("line 2: workers takes a whole number; nothing was changed")
	declare("", "by/hand", second.URL)
	says("line 4: by/hand is tracked at")
	declare("private: true", "by/hand", second.URL)
	serving.Await("it goes back to its earlier flags", func() bool {
		return strings.Count(serving.Output(), "by/hand is tracked at") == 2 && len(serving.Metrics()) > 0
	})
	statuses("[{by/hand active} {config/tides active}]")

	declare("", "notes", second.URL)
	serving.Await("the new server is read", func() bool { return second.RequestCount() > 0 })
	statuses("[{by/hand active} {config/notes active} {config/tides untracked}]")
	if report := lookout.Run("report", "config/tides"); !strings.Contains(report, "get_tide") {
		t.Errorf("what left the file has lost its history:\n%s", report)
	}

	declare("private: true", "notes", first.URL)
	says("It is private")
	serving.AwaitOK(serving.URL + "/readyz")
	if len(serving.Metrics()) > 1 {
		t.Error("it still answers without a token")
	}
	if status := serving.Terminate(); status != 0 {
		t.Errorf("exit status %d", status)
	}
}
