package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lookout": main, "tides-server": tidesServer, "agreeing-browser": agreeingBrowser})
}

// TestScripts runs the user stories in testdata/script.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CHECKS", strconv.Itoa(len(suite.Defined().Checks)))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("LOOKOUT_DATA", filepath.Join(env.WorkDir, "data"))
			// The packages that configs name here are in no registry.
			env.Vars = append(registries.Start(t).Env(), env.Vars...)
			return nil
		},
		Cmds: map[string]func(ts *testscript.TestScript, neg bool, args []string){
			"exits":    exitsCommand,
			"capture":  captureCommand,
			"seller":   sellerCommand,
			"bazaar":   bazaarCommand,
			"chain":    chainCommand,
			"mock":     mockCommand,
			"oauth":    oauthCommand,
			"fill":     fillCommand,
			"registry": registryCommand,
		},
	})
}

// captureCommand is "capture NAME PATTERN": the variable gets the pattern's group in the last output.
func captureCommand(ts *testscript.TestScript, _ bool, args []string) {
	found := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if found == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], found[1])
}

// exitsCommand is "exits STATUS PROGRAM ARG...": the program must end with that very status.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}
