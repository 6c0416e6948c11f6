package tools

import (
	"net/netip"
	"testing"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/internal/testbed/registries"
	"github.com/mcplookout/lookout/report"
)

func TestOnlyAPrivateInstanceStartsAPackageOnRequest(t *testing.T) {
	registries.Need(t)
	reg, o := registries.Start(t).Use(t), observatory.New(t)
	reg.PublishImage("tides:1", registries.ShellServer("Gives the tide."), nil)
	published, target := reg.Requests.Load(), "docker run -i --rm "+reg.Image("tides:1")
	shared := ObserverOptions{Endpoints: o.Store.Endpoints, Views: report.New(o.Ledger, report.Agents), Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	private := shared
	private.Packages = packages.NewConfined(t.TempDir(), 0, packages.Mirrors{})
	guarded, small := private, private
	guarded.Allow, small.Packages = nil, packages.NewConfined(t.TempDir(), 1<<16, packages.Mirrors{})

	rejects := func(seen *report.Observation, want report.Reason) {
		t.Helper()
		if seen.Status != report.Rejected || seen.Reason != want {
			t.Errorf("want %s: %+v", want, seen)
		}
	}
	rejects(testbed.Must(NewObserver(shared).Observe(t.Context(), target)), "packages_not_allowed")
	rejects(testbed.Must(NewObserver(private).Observe(Distant(t.Context()), target)), "packages_not_allowed")
	rejects(testbed.Must(NewObserver(guarded).Observe(t.Context(), target)), "address_refused")
	if reg.Requests.Load() != published {
		t.Error("the registry was asked")
	}
	rejects(testbed.Must(NewObserver(small).Observe(t.Context(), target)), "package_unsupported")

	seen := testbed.Must(NewObserver(private).Observe(t.Context(), target))
	if seen.Status != report.Observed || *seen.ToolCount != 1 || seen.Package.Version != "1" {
		t.Errorf("%+v", seen)
	}
}
