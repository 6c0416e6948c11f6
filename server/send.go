package server

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/limit"
)

// built has a handler build its whole answer in a slot of the pool, if there is one, and sends it afterwards,
// so that a client that reads slowly holds no slot.
func (s *server) built(pool *limit.Pool, fail func(http.ResponseWriter, *http.Request, error), build http.HandlerFunc) http.Handler {
	return s.received(func(w http.ResponseWriter, r *http.Request) {
		answer, release := newDraft(), func() {}
		err := pool.Answer(r.Context(), func(ctx context.Context) (err error) {
			defer contain.Panic(&err)
			build(answer, r.WithContext(ctx))
			answer.tag(r)
			keepFromSharedCaches(ctx, answer.header)
			held, err := s.transfers.Hold(ctx, answer.size)
			if err == nil {
				release = held
			}
			return err
		})
		defer release()
		if err != nil {
			answer = newDraft()
			fail(answer, r, err)
		}
		answer.send(w)
	})
}

// draft is an answer that has not been sent.
type draft struct {
	header http.Header
	status int
	// pieces are the body, which for a bundle is too large to keep growing in one.
	pieces [][]byte
	size   int
}

func newDraft() *draft { return &draft{header: http.Header{}, status: http.StatusOK} }

func (d *draft) Header() http.Header { return d.header }

func (d *draft) WriteHeader(status int) { d.status = status }

func (d *draft) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, pieceSize) {
		d.pieces = append(d.pieces, slices.Clone(piece))
	}
	d.size += len(data)
	return len(data), nil
}

// tag adds an ETag to what may be cached, and drops the body if the client has it. Unless the handler says
// otherwise a cache must ask each time, so that no run or revocation waits for it.
func (d *draft) tag(r *http.Request) {
	caching := d.header.Get("Cache-Control")
	if d.status != http.StatusOK || caching == "no-store" || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return
	}
	if caching == "" {
		d.header.Set("Cache-Control", "no-cache")
	}
	digest := sha256.New()
	for _, piece := range d.pieces {
		digest.Write(piece)
	}
	tag := fmt.Sprintf(`"%.12x"`, digest.Sum(nil))
	d.header.Set("ETag", tag)
	for held := range strings.SplitSeq(strings.Join(r.Header.Values("If-None-Match"), ","), ",") {
		// A proxy that compresses weakens the tag.
		if held = strings.TrimSpace(held); held == "*" || strings.TrimPrefix(held, "W/") == tag {
			d.status, d.pieces, d.size = http.StatusNotModified, nil, 0
			d.header.Del("Content-Type")
		}
	}
}

// send gives each piece its own time, so that a slow line gets a large bundle and a client that has stopped is dropped.
func (d *draft) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), d.header)
	if d.status != http.StatusNotModified {
		w.Header().Set("Content-Length", strconv.Itoa(d.size))
	}
	if d.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", retryShortly)
	}
	w.WriteHeader(d.status)
	for _, piece := range d.pieces {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(pieceTimeout)) // only a real connection has one
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
}
