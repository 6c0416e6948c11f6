package main

import (
	"flag"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
)

// mocks holds the running servers by mockKey.
var mocks sync.Map

type mockKey struct {
	script   *testscript.TestScript
	variable string
}

// mockCommand is "mock FILE [-mode MODE] [-instructions TEXT] [-env NAME]". It starts an MCP server
// on loopback whose result.tools is the text of FILE, and sets $URL to its address and $TOKEN to what
// opens it in the auth mode. A second call sets the tools, mode and instructions at the same address.
// With -env the address goes in $NAME, and each name is a server of its own.
func mockCommand(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) == 0 {
		ts.Fatalf("usage: mock FILE [-mode MODE] [-instructions TEXT] [-env NAME]")
	}
	flags := flag.NewFlagSet("mock", flag.ContinueOnError)
	mode := flags.String("mode", string(testbed.Open), "a testbed.Mode")
	instructions := flags.String("instructions", "", "the server's instructions")
	variable := flags.String("env", "URL", "the variable for the address")
	ts.Check(flags.Parse(args[1:]))

	server := mockServer(ts, *variable)
	server.SetTools(ts.ReadFile(args[0]))
	server.SetMode(testbed.Mode(*mode))
	server.SetInstructions(*instructions)
}

func mockServer(ts *testscript.TestScript, variable string) *testbed.Server {
	key := mockKey{ts, variable}
	if running, ok := mocks.Load(key); ok {
		return running.(*testbed.Server)
	}
	server := testbed.StartServer()
	mocks.Store(key, server)
	ts.Defer(func() {
		mocks.Delete(key)
		server.Close()
	})
	ts.Setenv(variable, server.URL)
	ts.Setenv("TOKEN", testbed.Token)
	return server
}
