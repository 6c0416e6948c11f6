package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/mcplookout/lookout/internal/netguard"
)

const reconnectTime, maxReconnectTime = time.Second, 30 * time.Second

// events gives handle each event until it returns false, and returns the id of the last.
func events(body io.Reader, last string, handle func(sse.Event) bool) string {
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxMessage}) {
		if err != nil {
			break
		}
		if event.LastEventID != "" {
			last = event.LastEventID
		}
		if !handle(event) {
			break
		}
	}
	return last
}

func isMessage(event sse.Event) bool { return event.Type == "" || event.Type == "message" }

// stream opens the GET stream, after the event last if that is given. It is nil if the server
// has none, and an error if it may have one later.
func (r *remote) stream(ctx context.Context, last string) (io.ReadCloser, error) {
	header := r.sessionHeader("text/event-stream")
	if last != "" {
		header.Set("Last-Event-Id", last)
	}
	response, err := r.do(ctx, http.MethodGet, r.target.String(), nil, header)
	if err != nil {
		return nil, err
	}
	if isStream(response) {
		return response.Body, nil
	}
	_ = response.Body.Close()
	if code := response.StatusCode; code == http.StatusTooManyRequests || code > http.StatusNotImplemented {
		return nil, fmt.Errorf("the server answered with HTTP %d", code)
	}
	return nil, nil
}

func pause(ctx context.Context, wait time.Duration) bool { return !within(wait, ctx.Done()) }

// follow reads a request's stream until the answer, and resumes one that the server closes before it.
func (r *remote) follow(ctx context.Context, m message, body io.Reader, deliver func([]byte)) (err error) {
	handle := func(event sse.Event) bool {
		if isMessage(event) {
			deliver([]byte(event.Data))
		} else if event.Type == "endpoint" {
			err = errOnlySSE
		}
		return err == nil && r.awaits(m.open)
	}
	for last := events(body, "", handle); err == nil && last != "" && m.revision == "" && r.awaits(m.open) && pause(ctx, reconnectTime); {
		resumed, _ := r.stream(ctx, last)
		if resumed == nil {
			break
		}
		last = events(resumed, last, handle)
		_ = resumed.Close()
	}
	return err
}

// listen relays what the server sends unasked, for as long as this session lasts.
func (r *remote) listen() {
	session := func() string { return r.sessionHeader("").Get("Mcp-Session-Id") }
	own, last := session(), ""
	for wait := reconnectTime; !r.usesSSE() && session() == own; wait = min(2*wait, maxReconnectTime) {
		body, err := r.stream(r.ctx, last)
		if body == nil && err == nil {
			return
		} else if body != nil {
			last = events(body, last, func(event sse.Event) bool {
				if wait = reconnectTime; isMessage(event) {
					r.fromServer([]byte(event.Data))
				}
				return true
			})
			_ = body.Close()
		}
		if !pause(r.ctx, wait) {
			return
		}
	}
}

func (r *remote) usesSSE() bool {
	r.state.Lock()
	defer r.state.Unlock()
	return r.inbox != ""
}

// initializeSSE opens the stream of HTTP+SSE, whose end is the session's.
func (r *remote) initializeSSE(ctx context.Context, m message) error {
	streaming, stop := context.WithCancel(r.ctx)
	opened := make(chan struct{})
	go func() {
		defer stop()
		body, _ := r.stream(streaming, "")
		if body == nil {
			return
		}
		defer func() { _ = body.Close() }()
		events(body, "", func(event sse.Event) bool {
			if r.usesSSE() {
				if isMessage(event) {
					r.fromServer([]byte(event.Data))
				}
				return true
			}
			inbox, err := r.target.Parse(event.Data)
			if event.Type != "endpoint" || err != nil || netguard.Origin(inbox) != netguard.Origin(r.target) {
				return event.Type != "endpoint"
			}
			r.state.Lock()
			r.inbox = inbox.String()
			r.state.Unlock()
			close(opened)
			return true
		})
		if r.usesSSE() {
			r.end(fault("the server closed its event stream"))
		}
	}()
	select {
	case <-opened:
		return r.exchange(ctx, m, false)
	case <-streaming.Done():
	case <-ctx.Done():
	}
	stop()
	return errors.New("the server opened no event stream with an endpoint of its own origin")
}
