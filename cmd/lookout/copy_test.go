package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
)

// TestCopy is apart from the other stories, which need no PostgreSQL.
func TestCopy(t *testing.T) {
	database := testbed.Postgres(t)
	testscript.Run(t, testscript.Params{
		Files:               []string{filepath.Join("testdata", "postgres", "copy.txtar")},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("LOOKOUT_DATA", filepath.Join(env.WorkDir, "data"))
			env.Setenv("POSTGRES", database)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exitsCommand, "mock": mockCommand},
	})
}
