package harness

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// FleetCommand builds e2e/fleet, and returns a command that runs it.
func FleetCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary := filepath.Join(testbed.Root(), "bin", "fleet")
	cmd := exec.Command("go", "build", "-o", binary, "./fleet")
	cmd.Dir = filepath.Join(testbed.Root(), "e2e")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building the fleet: %v\n%s", err, out)
	}
	return exec.Command(binary, args...)
}

// StartFleet starts a fleet with real tool lists on a port. Its URL is that of its registry. With a
// file to write the root certificate to, it serves TLS.
func StartFleet(t testing.TB, port int, roots string, args ...string) *Process {
	t.Helper()
	registry := FreeAddress(t)
	cmd := FleetCommand(t, append(args, "-lists", testbed.Data(t, "tools/lists"), "-ca", roots, "-port", strconv.Itoa(port), "-registry", registry)...)
	// Real servers do not wait for Lookout's processors. Without the privilege, nice says so and goes on.
	fleet := Start(t, exec.Command("nice", append([]string{"-n", "-10"}, cmd.Args...)...))
	fleet.URL = "http://" + registry
	fleet.AwaitOK(fleet.URL)
	return fleet
}
