package probe

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/internal/diagnose"
	"github.com/mcplookout/lookout/probe/observation"
)

// The probe drives its own HTTP/1.1 connections, as the SDKs' clients speak it.
// An http.Transport would finish dials after the run has ended, resend requests
// unasked, and spend two goroutines on each connection.

// drainTime is how long the end of a reply is awaited so that its connection can be used again.
const drainTime = 50 * time.Millisecond

var (
	readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 16<<10) }}
	writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 4<<10) }}
)

func pooledReader(source io.Reader) *bufio.Reader {
	reader := readers.Get().(*bufio.Reader)
	reader.Reset(source)
	return reader
}

func recycle(reader *bufio.Reader) {
	if reader != nil {
		reader.Reset(nil)
		readers.Put(reader)
	}
}

type connection struct {
	net.Conn
	socket net.Conn // beneath TLS
	origin string
	// limited bounds a head, and head charges for it.
	limited io.LimitedReader
	head    limit.Head
	reader  *bufio.Reader
	unwatch func() bool
}

// pool holds a run's connections: usually one.
type pool struct {
	idle *connection
	all  []*connection
	// body buffers the reply that is being read.
	body *bufio.Reader
	// noReuse is set once the server has dropped a connection that it had kept open.
	noReuse bool
	// lingers is set once the server has kept a reply open after its answer.
	lingers bool
}

// bodyReader returns the one buffer for replies, which are read one after another.
func (p *pool) bodyReader(source io.Reader) *bufio.Reader {
	recycle(p.body)
	p.body = pooledReader(source)
	return p.body
}

// close must come after the connection's reader has stopped.
func (p *pool) close(conn *connection) {
	conn.unwatch()
	conn.drop()
	recycle(conn.reader)
	conn.reader = nil
	p.all = slices.DeleteFunc(p.all, func(other *connection) bool { return other == conn })
}

func (p *pool) closeAll() {
	for len(p.all) > 0 {
		p.close(p.all[0])
	}
	recycle(p.body)
}

// drop closes the socket at once; TLS's own Close can block.
func (c *connection) drop() { _ = c.socket.Close() }

// response is an HTTP response whose body is still on its connection.
type response struct {
	status int
	header http.Header
	length int64
	raw    io.Reader
	// reusable is false if the server will close the connection.
	reusable bool

	conn *connection
	url  *url.URL
	// sent and deadline are those of the request.
	sent, deadline time.Time
}

// release keeps the response's connection for the next request if the rest of
// the body comes promptly, and closes it otherwise.
func (p *pool) release(resp *response) {
	if resp.reusable && !p.noReuse && (!p.lingers || resp.length >= 0) {
		_ = resp.conn.SetReadDeadline(time.Now().Add(drainTime))
		_, err := io.CopyN(io.Discard, resp.raw, 64<<10)
		if errors.Is(err, io.EOF) && resp.conn.reader.Buffered() == 0 {
			if p.idle != nil {
				p.close(p.idle)
			}
			p.idle = resp.conn
			return
		}
		p.lingers = p.lingers || resp.length < 0
	}
	p.close(resp.conn)
}

// roundTrip sends a request and reads the head of its response. Connecting may
// take the rest of the run: the timeout starts when the request is sent.
func (w *web) roundTrip(req *http.Request, timeout time.Duration, repeatable bool) (*response, observation.Failure) {
	if conn := w.pool.idle; conn != nil && conn.origin == netguard.Origin(req.URL) {
		w.pool.idle = nil
		resp, failure := w.exchange(conn, req, timeout)
		// A connection that ends without a byte was most likely closed while idle.
		if failure != observation.ConnectionLost || conn.limited.N < int64(w.limits.HeaderBytes) || !repeatable {
			return resp, failure
		}
		w.pool.noReuse = true
		if req.GetBody != nil {
			req.Body, _ = req.GetBody()
		}
	}
	conn, failure := w.connect(req.URL)
	if failure != "" {
		return nil, failure
	}
	return w.exchange(conn, req, timeout)
}

func (w *web) exchange(c *connection, req *http.Request, timeout time.Duration) (*response, observation.Failure) {
	sent, deadline := time.Now(), w.within(timeout)
	_ = c.SetDeadline(deadline)
	c.limited.N = int64(w.limits.HeaderBytes)
	c.head.Begin()

	writer := writers.Get().(*bufio.Writer)
	writer.Reset(c.Conn)
	// A server may answer and close before it has read the request, so a failed write is not the end.
	_ = errors.Join(req.Write(writer), writer.Flush())
	writer.Reset(nil)
	writers.Put(writer)

	for {
		resp, err := http.ReadResponse(c.reader, req) //nolint:bodyclose // Close would read an endless body; release ends it
		if err != nil {
			w.pool.close(c)
			return nil, w.headFailure(c, err, deadline)
		}
		if w.trace != nil && w.trace.GotFirstResponseByte != nil {
			w.trace.GotFirstResponseByte()
		}
		if resp.StatusCode >= 200 || resp.StatusCode == http.StatusSwitchingProtocols {
			c.limited.N = math.MaxInt64
			c.head.End()
			return &response{
				status: resp.StatusCode, header: resp.Header, length: resp.ContentLength, raw: resp.Body,
				reusable: !resp.Close && resp.StatusCode >= 200, conn: c, url: req.URL, sent: sent, deadline: deadline,
			}, ""
		}
	}
}

func (w *web) headFailure(c *connection, err error, deadline time.Time) observation.Failure {
	_, isNetwork := errors.AsType[net.Error](err)
	switch {
	case c.limited.N <= 0:
		return observation.TooLarge
	case errors.Is(err, os.ErrDeadlineExceeded) || !time.Now().Before(deadline):
		return observation.Timeout
	case isNetwork || errors.Is(err, io.ErrUnexpectedEOF) || c.limited.N == int64(w.limits.HeaderBytes):
		return observation.ConnectionLost
	}
	return observation.NotHTTP
}

func (w *web) connect(u *url.URL) (*connection, observation.Failure) {
	ctx, cancel := context.WithDeadline(w.ctx, w.deadline)
	defer cancel()
	socket, err := w.policy.Dial(ctx, u)
	if errors.Is(err, netguard.ErrProxy) && !w.discoveringAuth {
		w.record.ProxyFault = err.Error()
	}
	if err != nil {
		return nil, diagnose.Dial(err)
	}
	conn := &connection{origin: netguard.Origin(u)}
	conn.socket = conn.head.Watch(w.ctx, socket)
	conn.Conn = conn.socket
	conn.unwatch = context.AfterFunc(w.ctx, conn.drop)
	w.pool.all = append(w.pool.all, conn)
	if u.Scheme == "https" {
		if failure := w.secure(conn, u); failure != "" {
			w.pool.close(conn)
			return nil, failure
		}
	}
	conn.limited.R = conn.Conn
	conn.reader = pooledReader(&conn.limited)
	return conn, ""
}
