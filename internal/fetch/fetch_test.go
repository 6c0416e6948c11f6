package fetch

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// scripted answers in memory, so that waits run on synctest's clock. Status 0 is a network error.
type scripted struct {
	statuses   []int
	retryAfter string
	calls      int
}

func (s *scripted) RoundTrip(*http.Request) (*http.Response, error) {
	status := s.statuses[min(s.calls, len(s.statuses)-1)]
	s.calls++
	if status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {s.retryAfter}}, Body: http.NoBody}, nil
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		server      scripted
		calls       int
		least, most time.Duration
		err         string
	}{
		"seconds":       {scripted{statuses: []int{429, 200}, retryAfter: "7"}, 2, 7 * time.Second, 7 * time.Second, ""},
		"date":          {scripted{statuses: []int{503, 200}, retryAfter: "Sat, 01 Jan 2000 00:01:00 GMT"}, 2, time.Minute, time.Minute, ""},
		"nonsense":      {scripted{statuses: []int{429, 200}, retryAfter: "NaN"}, 2, time.Second / 2, time.Second, ""},
		"at once":       {scripted{statuses: []int{429, 200}, retryAfter: "0"}, 2, time.Second / 2, time.Second, ""},
		"network":       {scripted{statuses: []int{0, 502, 200}}, 3, time.Second, 3 * time.Second, ""},
		"not found":     {scripted{statuses: []int{404}}, 1, 0, 0, ""},
		"long wait":     {scripted{statuses: []int{429}, retryAfter: "3600"}, 1, 0, 0, "try again in 1h0m0s"},
		"endless wait":  {scripted{statuses: []int{429}, retryAfter: "1e99"}, 1, 0, 0, "slow down"},
		"always broken": {scripted{statuses: []int{500}}, 5, 7 * time.Second, 15 * time.Second, "answered 500"},
		"never there":   {scripted{statuses: []int{0}}, 5, 7 * time.Second, 15 * time.Second, "no answer from"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := Client{HTTP: &http.Client{Transport: &c.server}}
				start := time.Now()
				_, err := client.Do(t.Context(), Request{URL: "http://me:secret@127.0.0.1/list?key=secret"})
				if took := time.Since(start); c.server.calls != c.calls || took < c.least || took > c.most {
					t.Errorf("%d calls in %v", c.server.calls, took)
				}
				if (err != nil) != (c.err != "") || err != nil && (!strings.Contains(err.Error(), c.err) || strings.Contains(err.Error(), "secret")) {
					t.Errorf("error %v, want %q", err, c.err)
				}
			})
		})
	}
}

func TestCancelEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		client := Client{HTTP: &http.Client{Transport: &scripted{statuses: []int{429}, retryAfter: "60"}}}
		if _, err := client.Do(ctx, Request{URL: "http://127.0.0.1/"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
	})
}

func TestOverHTTP(t *testing.T) {
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Agent", r.UserAgent())
		switch r.URL.Path {
		case "/echo":
			if posts.Add(1) == 1 {
				w.WriteHeader(http.StatusBadGateway)
			}
			_, _ = io.Copy(w, r.Body)
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = packed.Write(make([]byte, 1<<20))
			_ = packed.Close()
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	client := Client{HTTP: server.Client(), UserAgent: "Lookout/1", Backoff: time.Millisecond}

	var n int
	response, err := client.Do(t.Context(), Request{Method: http.MethodPost, URL: server.URL + "/echo", Body: []byte("42")})
	if err != nil || response.JSON(&n) != nil || n != 42 || response.Header.Get("X-Agent") != "Lookout/1" {
		t.Errorf("a repeated POST gave %+v, %v", response, err)
	}
	if _, err := client.Do(t.Context(), Request{URL: server.URL + "/packed", MaxBytes: 1 << 16}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a body that unpacks past the cap gave %v", err)
	}
	if status, ok := errors.AsType[*StatusError](client.GetJSON(t.Context(), server.URL, &n)); !ok || status.Status != http.StatusNotFound {
		t.Errorf("a 404 gave %v", status)
	}
}
