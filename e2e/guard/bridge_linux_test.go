package guard

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

const subscribe = "subscriptions/listen"

// bridge serves Streamable HTTP from one stdio server for each session. A request that has none goes to
// the server of the open subscription, or else to one of its own.
type bridge struct {
	t        *testing.T
	command  func(hasSession bool) *exec.Cmd
	sessions sync.Map
}

type envelope struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Meta struct {
			Subscription json.RawMessage `json:"io.modelcontextprotocol/subscriptionId"`
		} `json:"_meta"`
	}
	text []byte
}

func envelopeOf(text []byte) envelope {
	e := envelope{text: text}
	_ = json.Unmarshal(text, &e)
	return e
}

// bridged is a server with the requests that are open, each of which has an HTTP reply to itself.
type bridged struct {
	*peer
	mu   sync.Mutex
	open []*stream
}

type stream struct {
	request envelope
	replies chan envelope
}

// takes gives a request its response, and whatever else is of no other's subscription.
func (s *stream) takes(m envelope) bool {
	switch {
	case m.Method == "":
		return slices.Equal(m.ID, s.request.ID)
	case m.Params.Meta.Subscription != nil:
		return slices.Equal(m.Params.Meta.Subscription, s.request.ID)
	}
	return s.request.Method != subscribe
}

func (b *bridged) route() {
	for {
		line, err := b.out.ReadBytes('\n')
		if err != nil {
			return
		}
		m := envelopeOf(line)
		b.mu.Lock()
		if at := slices.IndexFunc(b.open, func(s *stream) bool { return s.takes(m) }); at >= 0 {
			b.open[at].replies <- m
		}
		b.mu.Unlock()
	}
}

func (b *bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	body, _ := io.ReadAll(r.Body)
	sent := envelopeOf(body)
	if held, open := b.sessions.Load(r.Header.Get("Mcp-Session-Id")); open && sent.Method != "initialize" && sent.Method != subscribe {
		held.(*bridged).exchange(w, r, sent)
		return
	}
	server := &bridged{peer: start(b.t, b.command(sent.Method == "initialize"))}
	go server.route()
	if id := rand.Text(); sent.Method == "initialize" {
		b.sessions.Store(id, server)
		w.Header().Set("Mcp-Session-Id", id)
	} else {
		defer server.in.Close()
	}
	if sent.Method == subscribe {
		b.sessions.Store("", server)
		defer b.sessions.CompareAndDelete("", server)
	}
	server.exchange(w, r, sent)
}

func (b *bridged) exchange(w http.ResponseWriter, r *http.Request, sent envelope) {
	if sent.ID == nil || sent.Method == "" {
		fmt.Fprintf(b.in, "%s\n", sent.text)
		w.WriteHeader(http.StatusAccepted)
		return
	}
	own := &stream{sent, make(chan envelope, 1000)}
	b.mu.Lock()
	b.open = append(b.open, own)
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.open = slices.DeleteFunc(b.open, func(s *stream) bool { return s == own })
	}()
	fmt.Fprintf(b.in, "%s\n", sent.text)
	for streaming := false; ; streaming = true {
		select {
		case <-r.Context().Done():
			return
		case m := <-own.replies:
			if m.Method == "" && !streaming {
				testbed.WriteJSON(w, http.StatusOK, string(m.text))
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: message\ndata: %s\n", m.text)
			if w.(http.Flusher).Flush(); m.Method == "" {
				return
			}
		}
	}
}
