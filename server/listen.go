package server

import (
	"context"
	stdlog "log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/quota"
)

const (
	// A client has headerTimeout for a request's headers, and requestTimeout for all of it.
	headerTimeout, requestTimeout = 10 * time.Second, 30 * time.Second
	idleTimeout                   = 2 * time.Minute
	// answerTimeout outlasts the longest turn. A built answer has pieceTimeout for each pieceSize instead.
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
	open := &connections{log: log, byPeer: map[string]map[net.Conn]uint64{}}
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

	mu    sync.Mutex
	count int
	// byPeer holds for each connection the number of its latest change of state.
	byPeer  map[string]map[net.Conn]uint64
	changes uint64
}

func (c *connections) note(conn net.Conn, state http.ConnState) {
	if surplus := c.record(conn, state); surplus != nil {
		_ = surplus.Close() // its client may have closed it too
		c.log.Warn().Int("limit", maxConnections).Stringer("peer", surplus.RemoteAddr()).Msg("too many connections; closed the oldest of the address that has the most")
	}
}

// record returns the connection to close, if there is one too many.
func (c *connections) record(conn net.Conn, state http.ConnState) net.Conn {
	peer := quota.CallerAt(parseAddress(conn.RemoteAddr().String()))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes++
	_, known := c.byPeer[peer][conn]
	switch {
	case state == http.StateNew:
		if c.byPeer[peer] == nil {
			c.byPeer[peer] = map[net.Conn]uint64{}
		}
		c.byPeer[peer][conn] = c.changes
		c.count++
	case !known:
	case state == http.StateActive || state == http.StateIdle:
		c.byPeer[peer][conn] = c.changes
	default:
		c.forget(peer, conn)
	}
	if c.count <= maxConnections {
		return nil
	}
	peer, conn = c.stalest()
	c.forget(peer, conn)
	return conn
}

// stalest finds, among the peers that have the most connections, the one that has gone longest without a change.
func (c *connections) stalest() (peer string, conn net.Conn) {
	most, oldest := 0, c.changes
	for p, conns := range c.byPeer {
		for candidate, changed := range conns {
			if len(conns) > most || len(conns) == most && changed < oldest {
				peer, conn, most, oldest = p, candidate, len(conns), changed
			}
		}
	}
	return peer, conn
}

func (c *connections) forget(peer string, conn net.Conn) {
	c.count--
	if delete(c.byPeer[peer], conn); len(c.byPeer[peer]) == 0 {
		delete(c.byPeer, peer)
	}
}
