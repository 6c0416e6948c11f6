package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
	"time"
)

// Eventually waits until a condition holds. Its deadline only ends a hung test; it measures nothing.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// FreePort returns a loopback port that nothing listens on. It lies below the range that systems
// give to outgoing connections, one of which could take it before its listener starts.
func FreePort(t testing.TB) int {
	t.Helper()
	var err error
	for range 100 {
		port := 12000 + rand.IntN(20000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal(err)
	return 0
}
