package depsdev

import (
	"errors"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestPackage(t *testing.T) {
	service := testbed.NewDepsDev(t, map[string]testbed.DepsDevPackage{
		"npm/@acme/tides": {Source: "github.com/acme/tides", Dependents: 12, Direct: []string{"zod", "@acme/core", "zod"}},
		"pypi/broken":     {Deprecated: true, Direct: []string{"httpx"}, GraphError: "could not resolve"},
	})
	client := &Client{Fetch: fetch.Client{HTTP: &http.Client{}, Attempts: 1}, API: service.URL}
	for _, c := range []struct {
		id    ID
		graph bool
		want  Package
	}{
		{"npm/@acme/tides", true, Package{Version: "2.0.0", Source: "github.com/acme/tides", Dependents: new(12), Dependencies: []ID{"npm/@acme/core", "npm/zod"}}},
		{"npm/@acme/tides", false, Package{Version: "2.0.0", Source: "github.com/acme/tides"}},
		{"pypi/broken", true, Package{Version: "2.0.0", Deprecated: true, Dependents: new(0)}},
	} {
		got, err := client.Package(t.Context(), c.id, c.graph)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.id, err, diff)
		}
	}
	if _, err := client.Package(t.Context(), "npm/absent", true); !errors.Is(err, ErrNotFound) {
		t.Errorf("an absent package: %v", err)
	}
	service.Status.Store(http.StatusTooManyRequests)
	_, err := client.Package(t.Context(), "npm/@acme/tides", true)
	if _, ok := errors.AsType[*fetch.ThrottledError](err); !ok {
		t.Errorf("a rate limit: %v", err)
	}
}

func TestNewID(t *testing.T) {
	for given, want := range map[[2]string]ID{
		{"NPM", "@Acme/Tides"}: "npm/@Acme/Tides", {"pypi", "Acme__Tides.mcp"}: "pypi/acme-tides-mcp",
		{"oci", "acme/tides"}: "", {"npm", ".."}: "", {"npm", "a\x00b"}: "", {"npm", ""}: "",
	} {
		if got, ok := NewID(given[0], given[1]); ok != (want != "") || ok && got != want {
			t.Errorf("%q gives %q, %v", given, got, ok)
		}
	}
}
