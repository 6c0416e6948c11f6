//go:build linux

// Command fleet serves the benchmarks' peers on loopback: many MCP servers with real tool lists, a
// registry that lists them, and the baseline that lookups are measured against.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	var f fleet
	lists := flag.String("lists", "", "the folder of tool lists")
	authority := flag.String("ca", "", "serve TLS, and write the root certificate to this file")
	registry := flag.String("registry", "", "the address of the registry")
	emptyTool := flag.String("empty-tool", "", "serve only a go-sdk server with one empty tool, at this address")
	flag.IntVar(&f.port, "port", 0, "the servers' port, on every 127.x address")
	flag.IntVar(&f.endpoints, "endpoints", 5000, "how many endpoints there are")
	flag.IntVar(&f.listed, "listed", math.MaxInt, "the most listings that the registry has")
	flag.IntVar(&f.packageOnly, "package-only", 0, "how many more listings have no endpoint")
	flag.DurationVar(&f.latency, "latency", 100*time.Millisecond, "the delay of each reply")
	flag.BoolVar(&f.allOpen, "all-open", false, "make every server an open one")
	flag.BoolVar(&f.restless, "restless", false, "have a fifth of the open servers keep changing their tools, failing and throttling")
	flag.Parse()

	debug.SetGCPercent(400) // as lookout serve does
	if *emptyTool != "" {
		log.Fatal(http.ListenAndServe(*emptyTool, emptyToolServer()))
	}
	log.Fatal(f.run(*lists, *authority, *registry))
}

func (f *fleet) run(lists, authority, registry string) error {
	if err := f.load(lists); err != nil {
		return err
	}
	listener, err := onLoopbackDevice(f.port)
	if err != nil {
		return err
	}
	f.scheme = "http"
	if authority != "" {
		f.scheme = "https"
		if listener, err = withTLS(listener, authority); err != nil {
			return err
		}
	}
	failed := make(chan error)
	go func() { failed <- (&http.Server{Handler: f, ErrorLog: log.New(io.Discard, "", 0)}).Serve(listener) }()
	go func() { failed <- http.ListenAndServe(registry, http.HandlerFunc(f.serveRegistry)) }()
	return <-failed
}

func (f *fleet) load(dir string) error {
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	for _, file := range files {
		list, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		f.lists = append(f.lists, newToolList(filepath.Base(file), list))
	}
	if len(f.lists) == 0 {
		return fmt.Errorf("no tool lists in %q", dir)
	}
	return nil
}

// onLoopbackDevice listens on all of 127.0.0.0/8 with one socket, and on no other interface.
func onLoopbackDevice(port int) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		if failed := raw.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "lo") }); failed != nil {
			return failed
		}
		return err
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp4", fmt.Sprint(":", port))
}

func emptyToolServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "empty", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "empty"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
		return nil, struct{}{}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}
