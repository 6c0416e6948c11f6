package main

import (
	"flag"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

// TestPackageScripts runs the user stories in testdata/packages, each with registries of its own.
// $IMAGES is the image registry's host.
func TestPackageScripts(t *testing.T) {
	testbed.Slow(t)
	registries.Need(t, "npm", "uv", "git")
	if runtime.GOOS != "linux" {
		t.Skip("images start only on Linux")
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "packages"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			reg := registries.Start(t)
			env.Values["registries"] = reg
			env.Vars = append(append(env.Vars, reg.Env()...), "IMAGES="+strings.TrimSuffix(reg.Image(""), "/"))
			return nil
		},
		Cmds: map[string]func(ts *testscript.TestScript, neg bool, args []string){
			"exits": exitsCommand, "publish": publishCommand, "mock": mockCommand, "fill": fillCommand,
		},
	})
}

// publishCommand is "publish npm|pypi|oci NAME VERSION [-says TEXT | -code EXPRESSION | -main TEXT] [-manifest JSON] [-withdraw]",
// or "publish down".
func publishCommand(ts *testscript.TestScript, _ bool, args []string) {
	reg := ts.Value("registries").(*registries.Registries)
	if args[0] == "down" {
		reg.SetDown(true)
		return
	}
	flags := flag.NewFlagSet("publish", flag.ContinueOnError)
	says := flags.String("says", "Gives the tide.", "the tool's description")
	code := flags.String("code", "", "the expression that gives it")
	main := flags.String("main", "", "the whole module")
	manifest := flags.String("manifest", "", "more of package.json")
	withdraw := flags.Bool("withdraw", false, "remove the release")
	ts.Check(flags.Parse(args[3:]))
	if *code == "" {
		*code = strconv.Quote(*says)
	}
	switch ecosystem, name, version := args[0], args[1], args[2]; {
	case ecosystem == "npm" && *withdraw:
		reg.WithdrawNPM(name, version)
	case ecosystem == "npm" && *main != "":
		reg.PublishNPM(registries.NPM{Name: name, Version: version, Main: *main})
	case ecosystem == "npm":
		reg.PublishNPM(registries.NPM{Name: name, Version: version, Main: registries.NodeServer(*code), Manifest: *manifest})
	case ecosystem == "pypi" && *withdraw:
		reg.WithdrawWheels(name, version)
	case ecosystem == "pypi":
		reg.PublishWheel(registries.Wheel{Name: name, Version: version, Main: registries.PythonServer(*code)})
	case *withdraw:
		reg.WithdrawImage(name + ":" + version)
	default:
		reg.PublishImage(name+":"+version, registries.ShellServer(*says), nil)
	}
}
