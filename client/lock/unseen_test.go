package lock

import (
	"fmt"
	"os"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestALockHoldsInAFolderOfAnotherName(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetInstructions("It queries PostgreSQL.")
	b := newBench(t, "")
	laptop, runner := b.path("PostgreSQL"), b.path("checkout")
	b.Places.Project, b.UseCredentials = laptop, true
	b.configure(fmt.Sprintf(`"a": {"url": %q, "headers": {"X-Folder": "${workspaceFolder}"}}`, server.URL))
	b.lock(0)
	must(t, os.Rename(laptop, runner))
	b.Places.Project = runner
	b.audit(0)
}

func TestAServerInAnUnknownShapeIsNotCompared(t *testing.T) {
	b := newBench(t, `"a": {"transport": {"type": "stdio", "command": "touch", "args": ["ran"]}}`)
	b.RunCommands = true
	b.lock(2)
	if row := b.audit(2).Servers[0]; row.Status != NotCompared || exists(b.path("ran")) {
		t.Errorf("%+v", row)
	}
}
