package main

import (
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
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
