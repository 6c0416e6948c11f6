package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/tools"
)

// maxBody is the most that any route reads of a request.
const maxBody = tools.MaxMessage

// received reads a request's body before any work begins, so that a client that sends slowly holds no slot.
func (s *server) received(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 {
			next(w, r)
			return
		}
		data, err := s.readBody(w, r)
		var release func()
		if err == nil {
			release, err = s.transfers.Hold(r.Context(), decodedSize(data))
		}
		if err != nil {
			s.refuseBody(w, r, err)
			return
		}
		defer release()
		r.Body = io.NopCloser(bytes.NewReader(data))
		next(w, r)
	}
}

var errUnreadable = errors.New("the request's body could not be read")

// readBody counts a body only once it has proved large, so that declaring a length takes nothing.
func (s *server) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	const usualBody = 16 << 10
	if r.ContentLength > maxBody {
		return nil, &http.MaxBytesError{Limit: maxBody}
	}
	body := http.MaxBytesReader(w, r.Body, maxBody)
	data, err := io.ReadAll(io.LimitReader(body, usualBody))
	if err == nil && len(data) == usualBody {
		release, busy := s.transfers.Hold(r.Context(), 2*maxBody)
		if busy != nil {
			return nil, busy
		}
		defer release()
		data, err = io.ReadAll(io.MultiReader(bytes.NewReader(data), body))
	}
	if err != nil {
		return nil, errors.Join(errUnreadable, err)
	}
	return data, nil
}

// decodedSize estimates the memory that a body takes while it is answered. Each value costs far more than its text.
func decodedSize(body []byte) int {
	const perByte, perValue = 4, 256
	return perByte*len(body) + perValue*(canon.CountValues(body)+bytes.Count(body, []byte("&")))
}

func (s *server) refuseBody(w http.ResponseWriter, r *http.Request, err error) {
	// A client that is still sending when the connection closes gets a reset, and never sees the refusal.
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		const lingering, mostDiscarded = 2 * time.Second, 16 * maxBody
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(lingering)) // only a real connection has one
		_, _ = io.CopyN(io.Discard, r.Body, mostDiscarded)
	}
	w.Header().Set("Connection", "close")
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		refuse(w, r, http.StatusRequestEntityTooLarge, tools.TooLarge)
	case errors.Is(err, os.ErrDeadlineExceeded):
		refuse(w, r, http.StatusRequestTimeout, fmt.Sprintf("The request did not arrive within %d seconds.", requestTimeout/time.Second))
	case errors.Is(err, errUnreadable):
		refuse(w, r, http.StatusBadRequest, "The request's body could not be read.")
	default:
		s.fail(w, r, err)
	}
}
