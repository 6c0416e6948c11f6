package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/server"
)

// pipes is a listener whose connections have no buffers, and obey a bubble's clock.
type pipes struct {
	t        *testing.T
	accepted chan net.Conn
	closed   chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error { close(p.closed); return nil }

func (pipes) Addr() net.Addr { return &net.TCPAddr{} }

type pipeFrom struct {
	net.Conn
	peer net.Addr
}

func (p pipeFrom) RemoteAddr() net.Addr { return p.peer }

// inBubble serves routes that do not read the archive, whose goroutines are outside the bubble.
func inBubble(t *testing.T, test func(*testing.T, pipes)) {
	t.Parallel()
	s := newInstance(t, server.Options{})
	synctest.Test(t, func(t *testing.T) {
		p := pipes{t, make(chan net.Conn), make(chan struct{})}
		ctx, stop := context.WithCancel(t.Context())
		go func() { _ = server.Serve(ctx, p, s, zerolog.Nop()) }()
		test(t, p)
		stop()
		time.Sleep(time.Minute)
	})
}

// send opens a connection from 10.0.x.y and writes to it, however long that takes.
func (p pipes) send(client int, text string) net.Conn {
	ours, theirs := net.Pipe()
	p.accepted <- pipeFrom{theirs, net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(client >> 8), byte(client)}), 1))}
	if text != "" {
		go func() { _, _ = io.WriteString(ours, text) }()
	}
	synctest.Wait()
	return ours
}

// reply is the status line, Retry-After and body of a connection's next answer.
func reply(conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return "closed"
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "cut short"
	}
	return fmt.Sprintf("%d %s %.300s", response.StatusCode, response.Header.Get("Retry-After"), body)
}

func post(length int, body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n%s", length, body)
}

func getting(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }

func TestASlowClientIsDroppedOnTime(t *testing.T) {
	inBubble(t, func(t *testing.T, p pipes) {
		for _, test := range []struct {
			name, opening, drip, want string
			after                     time.Duration
		}{
			{"silent", "", "", "closed", 10 * time.Second},
			{"dripped headers", "GET / HTTP/1.1\r\n", "A: b\r\n", "closed", 10 * time.Second},
			{"dripped body", post(1000, ""), " ", `408  {"jsonrpc":"2.0","error":{"code":-32600,"message":"The request did not arrive within 30 seconds."`, 30 * time.Second},
			{"dripped form", strings.Replace(post(1000, ""), "/mcp", "/maintainers", 1), "a", "408", 30 * time.Second},
			{"a length that is too large", post(1<<30, ""), " ", "413", 2 * time.Second},
			{"huge headers", "GET / HTTP/1.1\r\nA: " + strings.Repeat("a", 16<<10), "", "431", 0},
			{"a huge URL", getting("/?" + strings.Repeat("a", 16<<10)), "", "431", 0},
		} {
			began, conn := time.Now(), p.send(1, test.opening)
			go func() {
				for err := error(nil); err == nil && test.drip != ""; _, err = io.WriteString(conn, test.drip) {
					time.Sleep(700 * time.Millisecond)
				}
			}()
			if got := reply(conn); !strings.HasPrefix(got, test.want) || time.Since(began).Truncate(time.Second) != test.after {
				t.Errorf("%s, after %v: %s", test.name, time.Since(began), got)
			}
			_ = conn.Close()
		}

		idle := p.send(1, getting("/healthz?"+strings.Repeat("a", 16<<10-100)))
		if first, began := reply(idle), time.Now(); first != "200  ok\n" || reply(idle) != "closed" || time.Since(began) != 2*time.Minute {
			t.Errorf("an idle connection got %q, and lasted %v", first, time.Since(began))
		}
	})
}

func TestClientsThatDoNotReadHoldNoSlotAndBoundedMemory(t *testing.T) {
	inBubble(t, func(t *testing.T, p pipes) {
		const large = "/api/v1/openapi.json"
		var deaf []net.Conn
		for range 200 {
			deaf = append(deaf, p.send(1, getting(large)))
		}
		for range 20 {
			p.send(3, getting("/maintainers"))
		}
		began := time.Now()
		if got := reply(p.send(1, getting(large))); !strings.HasPrefix(got, "503 10 ") || !strings.Contains(got, "8 MiB an address") {
			t.Errorf("the client that does not read: %s", got)
		}
		for _, got := range []string{reply(p.send(2, getting(large))), reply(p.send(2, getting("/maintainers"))), reply(p.send(1, post(len(ping), ping)))} {
			if !strings.HasPrefix(got, "200") || time.Since(began) > 0 {
				t.Errorf("another request, after %v: %s", time.Since(began), got)
			}
		}
		time.Sleep(31 * time.Second)
		if first, next := reply(deaf[0]), reply(p.send(1, getting(large))); first != "closed" || !strings.HasPrefix(next, "200") {
			t.Errorf("after 30 s the first is %q, and the next gets %s", first, next)
		}
	})
}

func TestLargeBodiesThatNeverEndTakeBoundedMemory(t *testing.T) {
	inBubble(t, func(t *testing.T, p pipes) {
		padded := ping + strings.Repeat(" ", 200<<10)
		for range 16 {
			p.send(1, post(len(padded)+1, padded))
		}
		if got := reply(p.send(1, post(len(padded), padded))); !strings.HasPrefix(got, "503 10 ") || !strings.Contains(got, "8 MiB an address") {
			t.Errorf("the seventeenth: %s", got)
		}
		if small, other := reply(p.send(1, post(len(ping), ping))), reply(p.send(2, post(len(padded), padded))); !strings.HasPrefix(small, "200") || !strings.HasPrefix(other, "200") {
			t.Errorf("a small one: %s; another client's: %s", small, other)
		}
	})
}

func TestTooManyConnectionsCostTheAddressThatHasTheMost(t *testing.T) {
	inBubble(t, func(t *testing.T, p pipes) {
		isOpen := func(conn net.Conn) bool { return conn.SetDeadline(time.Time{}) == nil }
		for name, address := range map[string]func(int) int{"one address": func(int) int { return 1 }, "many addresses": func(i int) int { return 10 + i }} {
			quiet := p.send(2, "")
			var flood []net.Conn
			for i := range 700 {
				flood = append(flood, p.send(address(i), post(10, "")))
			}
			open := 0
			for _, conn := range append(flood, quiet) {
				if isOpen(conn) {
					open++
				}
			}
			if open != 512 || isOpen(flood[0]) || isOpen(quiet) != (name == "one address") {
				t.Errorf("%s: %d are open; the flood's first: %v; the other client's: %v", name, open, isOpen(flood[0]), isOpen(quiet))
			}
			if got := reply(p.send(address(0), post(len(ping), ping))); !strings.HasPrefix(got, "200") {
				t.Errorf("%s: a new connection got %s", name, got)
			}
			time.Sleep(5 * time.Minute)
		}
	})
}
