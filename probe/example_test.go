package probe_test

import (
	"context"
	"fmt"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

func ExampleRun() {
	server := testbed.StartServer() // any MCP server
	defer server.Close()

	seen, err := probe.Run(context.Background(), probe.Options{URL: server.URL, Trusted: true})
	if err != nil {
		fmt.Println(err)
		return
	}
	result := check.Run(seen, nil).Result(check.ToolsList)
	fmt.Println(result.State, result.Message)
	// Output: VERIFIED The whole list was read and is valid: 2 tools.
}
