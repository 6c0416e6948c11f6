package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

// registryCommand is "registry FILE". It serves the records of FILE, with variables expanded, from
// a stand-in at $REGISTRY. A second call replaces the records.
func registryCommand(ts *testscript.TestScript, _ bool, args []string) {
	key := mockKey{ts, "REGISTRY"}
	running, ok := mocks.Load(key)
	if !ok {
		registry := testbed.StartRegistry()
		running = registry
		mocks.Store(key, registry)
		ts.Setenv("REGISTRY", registry.URL)
		ts.Defer(func() {
			mocks.Delete(key)
			registry.Close()
		})
	}
	ts.Check(running.(*testbed.Registry).Load([]byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv))))
}

func TestServeProbesWhatTheRegistryLists(t *testing.T) {
	server, registry := testbed.StartServer(), testbed.StartRegistry()
	defer server.Close()
	defer registry.Close()
	for _, name := range []string{"org.example/one", "org.example/two"} {
		registry.Publish(time.Now(), fmt.Sprintf(`{"name":%q,"version":"1","remotes":[{"type":"streamable-http","url":%q}]}`, name, server.URL))
	}
	dir := t.TempDir()
	archive, err := store.Open(t.Context(), store.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()

	root := newRootCommand(&app{stdout: io.Discard, stderr: io.Discard})
	root.SetArgs([]string{"serve", "--data", dir, "--listen", "127.0.0.1:0", "--registry", registry.URL, "--allow-net", "127.0.0.0/8"})
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- root.ExecuteContext(ctx) }()
	defer func() {
		stop()
		if err := <-served; err != nil {
			t.Errorf("serve: %v", err)
		}
	}()

	testbed.Eventually(t, "one run serves both listings", func() bool {
		matches, err := archive.Directory.MatchAddress(ctx, server.URL, 10)
		if err != nil || len(matches) != 2 || matches[0].EndpointID != matches[1].EndpointID {
			return false
		}
		endpoint, err := archive.Endpoints.ByID(ctx, matches[0].EndpointID)
		return err == nil && endpoint.State.Outcome == store.Qualified && !endpoint.Trusted
	})
}
