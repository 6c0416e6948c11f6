package main

import (
	"context"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// tidesServer is a stock stdio server, whose one tool's description is $DESCRIPTION.
func tidesServer() {
	fmt.Fprintln(os.Stderr, "tides is starting")
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_tide", Description: os.Getenv("DESCRIPTION")},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return nil, nil, nil
		})
	if server.Run(context.Background(), &mcp.StdioTransport{}) != nil {
		os.Exit(1)
	}
}
