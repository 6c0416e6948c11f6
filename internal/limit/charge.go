package limit

import (
	"context"
	"io"
	"net"
	"sync/atomic"
)

// What a run is taken to hold, in bytes, for each thing that it reads.
const (
	perByte     = 3  // of a body: the text, the parser's copy, and a buffer that grew
	perValue    = 64 // of parsed JSON
	perHeadByte = 20 // of a head: tiny headers each take an entry in a map
	// freeHead covers the usual head of a reply, or chain of certificates.
	freeHead = 8 << 10
)

// Reader charges the run for the body that it reads from source. Without memory, a read fails.
func Reader(ctx context.Context, source io.Reader) io.Reader {
	if r := runOf(ctx); r != nil {
		return reader{source, r}
	}
	return source
}

type reader struct {
	source io.Reader
	run    *run
}

func (r reader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p[:min(len(p), 16<<10)])
	if refusal := r.run.charge(perByte * n); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// ChargeValues charges the run for JSON values. After an error they must not be parsed.
func ChargeValues(ctx context.Context, values int) error {
	return runOf(ctx).charge(perValue * values)
}

// Head charges a run for what net/http and crypto/tls read before a body. The zero value expects a head.
type Head struct {
	read   atomic.Int64
	inBody atomic.Bool
}

// Begin says that a head comes next.
func (h *Head) Begin() { h.read.Store(0); h.inBody.Store(false) }

// End says that the head has been read.
func (h *Head) End() { h.inBody.Store(true) }

// Watch returns a connection whose reads count towards the head. Without memory, a read fails.
func (h *Head) Watch(ctx context.Context, conn net.Conn) net.Conn {
	if r := runOf(ctx); r != nil {
		return watched{conn, h, r}
	}
	return conn
}

type watched struct {
	net.Conn
	head *Head
	run  *run
}

func (c watched) Read(p []byte) (int, error) {
	if c.head.inBody.Load() {
		return c.Conn.Read(p)
	}
	// Short reads keep the start of the body from being charged as head.
	n, err := c.Conn.Read(p[:min(len(p), freeHead/2)])
	if c.head.read.Add(int64(n)) > freeHead {
		if refusal := c.run.charge(perHeadByte * n); refusal != nil {
			return 0, refusal
		}
	}
	return n, err
}
