package guard

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/toolset"
)

// session relays between one client and one server.
type session struct {
	Options
	end      context.CancelCauseFunc
	queue    chan *message
	withheld lock.Withheld
	// review says how to see what is withheld.
	review string

	writing sync.Mutex
	// unanswered counts the client's requests, but for subscriptions, whose replies are not yet written.
	unanswered atomic.Int64

	mu sync.Mutex
	// approval is nil while the lock no longer approves the server, and revoked says why.
	approval *lock.Approval
	revoked  error
	pending  map[string]*request
	lists    map[toolset.Part]*list
	// resources are the URIs that the server lists as they are, with no template.
	resources map[string]bool
	// notifies says of each capability of the server whether the server itself tells of changes.
	notifies map[string]bool
	// initialized is set under the revisions in which any notification may be sent at any time.
	initialized bool
}

// request is one that the server has yet to answer.
type request struct {
	id        json.RawMessage
	method    string
	handshake toolset.Handshake
	// cursor is a list request's, and epoch the list's when it was sent.
	cursor json.RawMessage
	epoch  int
	// asked has the notifications that a subscription asks for, and granted those that it was promised.
	asked, granted object
	// reply gets the response, or nil if the request was cancelled.
	reply func(response []byte)
}

func newSession(o Options, end context.CancelCauseFunc) *session {
	s := &session{Options: o, end: end, queue: make(chan *message, maxQueued), pending: map[string]*request{},
		lists: map[toolset.Part]*list{}, resources: map[string]bool{}, notifies: map[string]bool{}}
	for _, kind := range kinds {
		s.lists[kind.part] = &list{kind: kind, open: map[string]*listing{}, listing: make(chan struct{}, 1)}
	}
	return s
}

func (s *session) toClient(text []byte) {
	if text == nil {
		return
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.Out.Write(asLine(text)); err != nil {
		s.end(nil)
	}
}

// toServer never waits, so that the end of the client's input is always seen.
func (s *session) toServer(m message) {
	select {
	case s.queue <- &m:
	default:
		s.end(fault(fmt.Sprintf("the server has left %d messages unread", maxQueued)))
	}
}

func (s *session) fromClient(ctx context.Context, line []byte) {
	texts, isBatch := unbatch(line)
	reply := s.toClient
	if isBatch {
		reply = s.gather(texts)
	}
	for _, text := range texts {
		switch m, ok := parse(text); {
		case !ok:
			s.toClient(failure([]byte("null"), codeParse, "the message is not a JSON object"))
		case m.isRequest() && m.method == subscribe:
			s.request(ctx, m, reply)
		case m.isRequest():
			s.unanswered.Add(1)
			s.request(ctx, m, func(response []byte) {
				defer s.unanswered.Add(-1)
				reply(response)
			})
		case m.method == "notifications/cancelled":
			if r := s.take(objectOf(m.params)["requestId"]); r != nil {
				r.reply(nil)
			}
			s.toServer(m)
		case m.method == "" && !m.isResponse():
			s.toClient(failure([]byte("null"), codeInvalidRequest, "the message has no method, result or error"))
		default:
			// A call without an id cannot be refused, yet a server might act on it.
			if part, _ := subjectOf(m.method, nil); part == "" {
				s.toServer(m)
			}
		}
	}
}

// gather returns what answers a batch as one, once each of its requests has a reply.
func (s *session) gather(texts []json.RawMessage) func([]byte) {
	var mu sync.Mutex
	var replies [][]byte
	left := 0
	for _, text := range texts {
		if m, _ := parse(text); m.isRequest() {
			left++
		}
	}
	return func(reply []byte) {
		mu.Lock()
		defer mu.Unlock()
		if reply != nil {
			replies = append(replies, reply)
		}
		if left--; left == 0 && replies != nil {
			s.toClient(fmt.Appendf(nil, "[%s]", bytes.Join(replies, []byte(","))))
		}
	}
}

func (s *session) request(ctx context.Context, m message, reply func([]byte)) {
	params := objectOf(m.params)
	meta := objectOf(params["_meta"])
	m.revision = stringOf(meta[metaPrefix+"protocolVersion"])
	r := &request{id: m.id, method: m.method, handshake: toolset.Legacy, cursor: params["cursor"], reply: reply}
	if m.revision != "" && m.method != "initialize" || m.method == "server/discover" {
		r.handshake = toolset.Modern
	}
	if m.open = r; m.method == subscribe {
		r.asked = objectOf(params["notifications"])
	}
	s.mu.Lock()
	_, inUse := s.pending[keyOf(m.id)]
	if l := s.listOf(m.method); l != nil {
		r.epoch = l.epoch
	}
	if !inUse {
		s.pending[keyOf(m.id)] = r
	}
	s.mu.Unlock()
	if inUse {
		reply(failure(m.id, codeInvalidRequest, "a request with this id is still open"))
		return
	}

	var part toolset.Part
	if part, m.name = subjectOf(m.method, params); part == "" {
		s.toServer(m)
		return
	}
	m.params = unambiguous(params)
	if listed := s.current(part, r.handshake); listed != nil {
		s.admit(m, part, listed)
	} else {
		// The server may have a question for the client before it lists, so the client is still read.
		go func() { s.admit(m, part, s.relist(ctx, part, r.handshake, meta)) }()
	}
}

// ask sends a request of the guard's own, and returns the response as a client would get it, or nil.
func (s *session) ask(ctx context.Context, method string, params object) []byte {
	id, answer := encode("lookout-"+rand.Text()), make(chan []byte, 1)
	m, _ := parse(call(id, method, encode(params)))
	s.request(ctx, m, func(response []byte) { answer <- response })
	select {
	case response := <-answer:
		return response
	case <-ctx.Done():
		s.take(id)
		return nil
	}
}

// take closes a request, and is nil if it was not open.
func (s *session) take(id []byte) *request {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.pending[keyOf(id)]
	delete(s.pending, keyOf(id))
	return r
}

// awaits tells a request from a later one with the same id.
func (s *session) awaits(r *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending[keyOf(r.id)] == r
}

// withdraw closes a request, and reports whether it was open.
func (s *session) withdraw(r *request) (open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open = s.pending[keyOf(r.id)] == r; open {
		delete(s.pending, keyOf(r.id))
	}
	return open
}

func (s *session) fail(r *request, code int, why string) {
	if s.withdraw(r) {
		r.reply(failure(r.id, code, "Lookout's guard: "+why))
	}
}

func (s *session) failAll(why string) {
	s.mu.Lock()
	open := slices.Collect(maps.Values(s.pending))
	s.mu.Unlock()
	for _, r := range open {
		if r.method != "server/discover" {
			s.fail(r, codeInternal, why)
		} else if s.withdraw(r) {
			// Older servers end on this request. A client starts one again only if it gets no answer.
			r.reply(nil)
		}
	}
}

// fromServer drops what is no message, and any response that answers no open request.
func (s *session) fromServer(line []byte) {
	texts, _ := unbatch(line)
	for _, text := range texts {
		switch m, ok := parse(text); {
		case !ok:
		case m.method != "":
			m.params = s.notified(m)
			s.toClient(m.text())
		case !m.isResponse(), s.outlasts(m.id):
		default:
			if r := s.take(m.id); r != nil {
				r.reply(s.screen(r, m))
			}
		}
	}
}

// screen returns the response that the client gets.
func (s *session) screen(r *request, m message) []byte {
	if present(m.error) {
		return response(r.id, "error", m.error)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	result := m.result
	switch l := s.listOf(r.method); {
	case l == nil && r.method == "resources/list":
		var resources []object
		_ = json.Unmarshal(objectOf(result)["resources"], &resources)
		for _, resource := range resources[:min(len(resources), max(maxResources-len(s.resources), 0))] {
			s.resources[stringOf(resource["uri"])] = true
		}
	case l == nil && r.method != "initialize" && r.method != "server/discover":
	case s.approval == nil:
		return failure(r.id, codeInternal, "Lookout's guard: "+s.revoked.Error())
	case l == nil:
		result = s.handshake(r, objectOf(result))
	default:
		var err error
		if result, err = s.page(l, r, objectOf(result)); err != nil {
			return failure(r.id, codeInternal, "Lookout's guard: "+err.Error())
		}
	}
	return response(r.id, "result", result)
}

// drain waits a little for the last messages, while there are any.
func drain(ctx context.Context, busy func() bool) {
	for until := time.Now().Add(drainTime); busy() && ctx.Err() == nil && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *session) listOf(method string) *list {
	if at := slices.IndexFunc(kinds, func(k kind) bool { return k.method == method }); at >= 0 {
		return s.lists[kinds[at].part]
	}
	return nil
}
