package guard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	// These bound what holds up later messages: a handshake, which may wake a server, and a notification or a response.
	handshakeTimeout, noticeTimeout = 10 * time.Minute, 30 * time.Second
	maxRedirects                    = 5
)

// errOnlySSE is for a server that answers a POST as HTTP+SSE answers a GET.
var errOnlySSE = errors.New("the server speaks only HTTP+SSE, which starts with initialize")

// remote is a server over Streamable HTTP, of any revision, or over HTTP+SSE.
type remote struct {
	*session
	ctx    context.Context
	client *http.Client
	target *url.URL

	// renewing is held while a session that has expired is replaced.
	renewing sync.Mutex

	state sync.Mutex
	// opening is the client's initialize, and id and revision are what the server made of it.
	opening      message
	id, revision string
	// inbox is where an HTTP+SSE server takes messages.
	inbox string

	// cancels has a *context.CancelFunc for each request that is under way.
	cancels sync.Map
}

func dial(ctx context.Context, s *session) (*remote, error) {
	target, err := netguard.ParseURL(s.URL)
	if err != nil {
		return nil, errors.New("its URL is not an http or https address")
	}
	client := netguard.Policy{}.Trusting(target).Client()
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if netguard.Origin(next.URL) != netguard.Origin(target) || next.Method != via[0].Method || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &remote{session: s, ctx: ctx, client: client, target: target}, nil
}

func (r *remote) send(m message) {
	if m.isRequest() && m.method != "initialize" {
		if r.SSE && !r.usesSSE() {
			r.fail(m.open, codeNoMethod, errOnlySSE.Error())
			return
		}
		ctx, cancel := context.WithCancel(r.ctx)
		r.cancels.Store(keyOf(m.id), &cancel)
		go func() {
			defer cancel()
			defer r.cancels.CompareAndDelete(keyOf(m.id), &cancel)
			r.report(m, r.exchange(ctx, m, !m.retried))
		}()
		return
	}
	if m.isRequest() {
		ctx, cancel := context.WithTimeout(r.ctx, handshakeTimeout)
		defer cancel()
		r.report(m, r.initialize(ctx, m))
		return
	}
	ctx, cancel := context.WithTimeout(r.ctx, noticeTimeout)
	defer cancel()
	r.state.Lock()
	initialized := r.opening.open != nil
	r.state.Unlock()
	if m.method == "notifications/cancelled" {
		// Under 2026-07-28, closing the request's stream is all that cancels it.
		defer r.cancel(objectOf(m.params)["requestId"])
		if !initialized {
			return
		}
	}
	r.report(m, r.exchange(ctx, m, false))
	if m.method == "notifications/initialized" {
		go r.listen()
	}
}

func (r *remote) cancel(id []byte) {
	if cancel, open := r.cancels.Load(keyOf(id)); open {
		(*cancel.(*context.CancelFunc))()
	}
}

// report answers a request that the server did not.
func (r *remote) report(m message, err error) {
	// The error of a request quotes its URL, which may hold a secret.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("the server could not be reached: %w", failed.Err)
	}
	switch {
	case err == nil, r.ctx.Err() != nil:
	case !m.isRequest():
		fmt.Fprintln(r.Log, "lookout: a message was not delivered:", text.Line(err.Error(), 300))
	case r.awaits(m.open) && !r.outlasts(m.id):
		r.fail(m.open, codeInternal, text.Line(err.Error(), 300))
	}
}

// do makes a request with the entry's headers or the login's token, which it renews once.
func (r *remote) do(ctx context.Context, method, address string, body []byte, header http.Header) (*http.Response, error) {
	for refused := ""; ; {
		request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		maps.Copy(request.Header, r.Header)
		maps.Copy(request.Header, header)
		token := ""
		if r.Tokens != nil && r.Header.Get("Authorization") == "" {
			if token, err = r.Tokens.Token(ctx, refused); err != nil {
				return nil, err
			}
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := r.client.Do(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized || token == "" || refused != "" {
			return response, err
		}
		_, refused = response.Body.Close(), token
	}
}

// sessionHeader returns the headers of the session as it is now.
func (r *remote) sessionHeader(accept string) http.Header {
	r.state.Lock()
	defer r.state.Unlock()
	header := http.Header{"Accept": {accept}}
	if r.id != "" {
		header.Set("Mcp-Session-Id", r.id)
	}
	if r.revision != "" {
		header.Set("Mcp-Protocol-Version", r.revision)
	}
	return header
}

func (r *remote) post(ctx context.Context, m message) (*http.Response, error) {
	header := r.sessionHeader("application/json, text/event-stream")
	if header.Set("Content-Type", "application/json"); m.method == "initialize" {
		header.Del("Mcp-Session-Id")
		header.Del("Mcp-Protocol-Version")
	} else if m.revision != "" {
		mirror(header, m)
	}
	r.state.Lock()
	address := cmp.Or(r.inbox, r.target.String())
	r.state.Unlock()
	return r.do(ctx, http.MethodPost, address, m.text(), header)
}

// exchange sends a message, and relays all that comes back for it.
func (r *remote) exchange(ctx context.Context, m message, mayRenew bool) error {
	response, err := r.post(ctx, m)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if expired := response.Request.Header.Get("Mcp-Session-Id"); response.StatusCode == http.StatusNotFound && expired != "" && mayRenew {
		if err := r.renew(ctx, expired); err != nil {
			return err
		}
		// What is called may have changed with the session.
		if r.withdraw(m.open) {
			m.retried = true
			r.request(r.ctx, m, m.open.reply)
		}
		return nil
	}
	if err := r.relay(ctx, m, response, r.fromServer); err != nil || !m.isRequest() {
		return err
	}
	// Only a reply that is read to its end leaves its connection for the next call.
	defer time.AfterFunc(exitTime, func() { _ = response.Body.Close() }).Stop()
	_, _ = io.Copy(io.Discard, response.Body)
	return nil
}

// relay gives deliver the messages of a response, and is an error if a request stays unanswered.
func (r *remote) relay(ctx context.Context, m message, response *http.Response, deliver func([]byte)) error {
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return r.refusal(m, response)
	case !m.isRequest(), r.usesSSE():
		return nil
	case isStream(response):
		if err := r.follow(ctx, m, response.Body, deliver); err != nil {
			return err
		}
	default:
		body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage+1))
		if err != nil {
			return err
		} else if len(body) > maxMessage {
			return fmt.Errorf("the reply is over the limit of %d MiB", maxMessage>>20)
		}
		deliver(body)
	}
	if r.awaits(m.open) {
		return errors.New("the server's reply ended with no answer")
	}
	return nil
}

// refusal passes on the JSON-RPC error of an HTTP error, whose id is often null, since clients tell revisions apart by it.
func (r *remote) refusal(m message, reply *http.Response) error {
	if reply.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("the server asks for credentials (HTTP 401); check the entry's headers, or run `lookout login %s` and reconnect", text.ShellWord(r.Name))
	}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
	if sent := objectOf(body)["error"]; m.isRequest() && json.Unmarshal(objectOf(sent)["code"], new(int)) == nil {
		r.fromServer(response(m.id, "error", sent))
		return nil
	}
	return fmt.Errorf("the server answered with HTTP %d", reply.StatusCode)
}

func isStream(response *http.Response) bool {
	return response.StatusCode == http.StatusOK && strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

func (r *remote) initialize(ctx context.Context, m message) error {
	r.state.Lock()
	r.opening = m
	r.state.Unlock()
	if r.SSE {
		return r.initializeSSE(ctx, m)
	}
	response, err := r.post(ctx, m)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if code := response.StatusCode; code == http.StatusBadRequest || code == http.StatusNotFound || code == http.StatusMethodNotAllowed {
		if r.initializeSSE(ctx, m) == nil {
			return nil
		}
	}
	err = r.relay(ctx, m, response, func(text []byte) {
		if answer, _ := parse(text); answer.result != nil {
			r.state.Lock()
			r.id, r.revision = response.Header.Get("Mcp-Session-Id"), stringOf(objectOf(answer.result)["protocolVersion"])
			r.state.Unlock()
		}
		r.fromServer(text)
	})
	if errors.Is(err, errOnlySSE) {
		return r.initializeSSE(ctx, m)
	}
	return err
}

// renew replaces a session that the server has forgotten, as a client on HTTP would.
func (r *remote) renew(ctx context.Context, expired string) error {
	r.renewing.Lock()
	defer r.renewing.Unlock()
	r.state.Lock()
	current, params := r.id, r.opening.params
	r.state.Unlock()
	if current != expired {
		return nil
	}
	id := encode("lookout-renew-" + expired)
	opening, _ := parse(call(id, "initialize", params))
	opening.open = &request{id: id, reply: func([]byte) {}}
	r.mu.Lock()
	r.pending[keyOf(id)] = opening.open
	r.mu.Unlock()
	defer r.withdraw(opening.open)
	if err := r.initialize(ctx, opening); err != nil {
		return err
	}
	initialized, _ := parse(call(nil, "notifications/initialized", nil))
	err := r.exchange(ctx, initialized, false)
	go r.listen()
	r.listsChanged()
	return err
}

func (r *remote) close() {
	if header := r.sessionHeader("*/*"); header.Get("Mcp-Session-Id") != "" {
		ctx, cancel := context.WithTimeout(context.Background(), exitTime)
		defer cancel()
		if response, err := r.do(ctx, http.MethodDelete, r.target.String(), nil, header); err == nil {
			_ = response.Body.Close()
		}
	}
	r.client.CloseIdleConnections()
}
