// Package limits takes the built binary past each limit in docs/reference/limits.md, under a cap on its memory.
package limits

import (
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
)

// capped returns a Lookout whose commands die if they ask for more than 512 MiB.
func capped(t *testing.T) *harness.Lookout {
	t.Helper()
	lookout := harness.New(t)
	lookout.CapMiB = 512
	return lookout
}

func TestTheCapBinds(t *testing.T) {
	lookout := capped(t)
	lookout.Run("track", "http://127.0.0.1:1/mcp")
	lookout.Run("list")
	lookout.CapMiB = 4
	if out, err := lookout.Command("list").CombinedOutput(); err == nil {
		t.Errorf("lookout list ran in 4 MiB, so this system does not enforce the cap:\n%s", out)
	}
}
