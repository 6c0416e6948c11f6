package server

import (
	"context"
	stdlog "log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/limit"
)

const (
	// A client has headerTimeout for a request's headers, and requestTimeout for all of it.
	headerTimeout, requestTimeout = 10 * time.Second, 30 * time.Second
	idleTimeout                   = 2 * time.Minute
	// answerTimeout outlasts the longest time to build an answer. A built one has pieceTimeout for each pieceSize instead.
	answerTimeout = 90 * time.Second
	pieceTimeout  = 30 * time.Second
	pieceSize     = 256 << 10
	// maxHeader includes the URL. Decoded, headers can take twenty times their size.
	maxHeader = 16 << 10
	// maxConnections leaves half of the usual 1,024 file descriptors to the probe and the archive.
	maxConnections = 512
	// drainTimeout is how long requests under way may take after a shutdown begins.
	drainTimeout = 2 * time.Second
)

// Serve answers on a listener until the context ends, within limits of time and number that no client can stretch.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log zerolog.Logger) error {
	const headerSlack = 4 << 10 // which net/http adds
	open := &connections{log: log}
	web := &http.Server{
		Handler: handler, ConnState: open.note, ErrorLog: stdlog.New(log.With().Str("level", "warn").Logger(), "", 0),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeader - headerSlack,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if web.Shutdown(draining) != nil {
		return web.Close()
	}
	return nil
}

// connections keeps their number to maxConnections by closing an old one for each new one. Refusing
// the new one would let whoever came first shut out everyone, and the probe of lookout/self too.
type connections struct {
	log zerolog.Logger

	mu sync.Mutex
	// open has first the connection that has gone longest without a change of state.
	open []connection
}

type connection struct {
	net.Conn
	peer string
}

func (c *connections) note(conn net.Conn, state http.ConnState) {
	noted := connection{conn, limit.CallerAt(parseAddress(conn.RemoteAddr().String()))}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.open)
	c.open = slices.DeleteFunc(c.open, func(other connection) bool { return other.Conn == conn })
	if state == http.StateNew || len(c.open) < before && state != http.StateClosed && state != http.StateHijacked {
		c.open = append(c.open, noted)
	}
	if len(c.open) <= maxConnections {
		return
	}
	counts, most := map[string]int{}, 0
	for _, other := range c.open {
		counts[other.peer]++
		most = max(most, counts[other.peer])
	}
	at := slices.IndexFunc(c.open, func(other connection) bool { return counts[other.peer] == most })
	_ = c.open[at].Close() // its client may have closed it too
	c.log.Warn().Int("limit", maxConnections).Stringer("peer", c.open[at].RemoteAddr()).Msg("too many connections; closed the oldest of the address that has the most")
	c.open = slices.Delete(c.open, at, at+1)
}
