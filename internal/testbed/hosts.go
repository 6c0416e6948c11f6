package testbed

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"
)

// OnHost serves a handler on the nth of many loopback addresses, each of which Lookout takes for a
// host of its own, and returns the origin. It stops when the test ends.
func OnHost(t testing.TB, n int, handler http.Handler) string {
	t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.1.%d.%d:0", n/250, 1+n%250))
	if err != nil {
		Missing(t, "loopback addresses beyond 127.0.0.1: "+err.Error())
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() { _ = server.Close() })
	return "http://" + listener.Addr().String()
}
