package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/score"
)

// enrichedRegistry starts a registry with one package-only listing and the services that know it,
// and returns the flags that name them and a new data folder.
func enrichedRegistry(t *testing.T) (hub *testbed.GitHub, sources, data []string) {
	t.Setenv("LOOKOUT_GITHUB_TOKEN", testbed.GitHubToken+"\n")
	registry := testbed.StartRegistry()
	t.Cleanup(registry.Close)
	registry.Publish(time.Now(), `{"name":"io.github.acme/tides","version":"1","packages":[{"registryType":"npm","identifier":"@acme/tides"}]}`)
	hub = testbed.NewGitHub(t, time.Now)
	hub.Put(testbed.GitHubRepository{ID: 1, FullName: "acme/tides", PushedAt: new(time.Now())})
	deps := testbed.NewDepsDev(t, map[string]testbed.DepsDevPackage{"npm/@acme/tides": {Dependents: 3}})
	return hub, []string{"--registry", registry.URL, "--github-api", hub.URL, "--deps-dev-api", deps.URL, "--rdap-bootstrap", testbed.NewRDAP(t, nil).Bootstrap},
		[]string{"--data", t.TempDir()}
}

func printed(ctx context.Context, args ...[]string) string {
	var out bytes.Buffer
	run(ctx, &app{stdout: &out, stderr: &out}, slices.Concat(args...))
	return out.String()
}

func TestSyncEnrichesOnlyWhenAsked(t *testing.T) {
	hub, sources, data := enrichedRegistry(t)
	want := func(text string, args ...[]string) {
		t.Helper()
		if got := printed(t.Context(), append(args, data)...); !strings.Contains(got, text) {
			t.Fatalf("%v lacks %q:\n%s", args[0], text, got)
		}
	}
	want("1 new", []string{"sync"}, sources)
	want("GitHub has not been asked (--enrich fills it)", []string{"score", "tides"})
	if hub.Answered(http.StatusOK) != 0 {
		t.Fatal("GitHub was asked without --enrich")
	}
	want("recent updates", []string{"sync", "--enrich"}, sources)
	want("Trust 80 · depth 2/5", []string{"score", "tides"})
	want("80 · depth 2/5, provisional", []string{"score", "--list", "trust"})
}

func TestANewServerEnrichesAndRanksWhatItsRegistryLists(t *testing.T) {
	_, sources, data := enrichedRegistry(t)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan int)
	go func() {
		served <- run(ctx, &app{stdout: io.Discard, stderr: io.Discard}, slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--enrich"}, sources, data))
	}()
	defer func() {
		stop()
		if status := <-served; status != exitFine {
			t.Errorf("serve ended with %d", status)
		}
	}()
	err := (&archiveFlags{data: data[1]}).create(ctx, func(archive *archive) error {
		testbed.Eventually(t, "the listing is ranked", func() bool {
			ranking, err := score.New(archive.Store, time.Now).Ranking(ctx, score.ListTrust, 0, 1)
			return err == nil && len(ranking.Entries) == 1
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
