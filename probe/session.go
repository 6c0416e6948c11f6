package probe

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// session is one that a server gave. Its id is never recorded.
type session struct {
	id  string
	url *url.URL
	// revision is the one that the session was last used with.
	revision string
}

// takeSession notes the session id of a response, so that it is ended later.
// One that came with discover is ended but never used.
func (w *web) takeSession(resp *response, step observation.Step) {
	id := resp.header.Get("Mcp-Session-Id")
	if id == "" || id == w.session || !httpguts.ValidHeaderFieldValue(id) {
		return
	}
	w.secrets.AddSession(id)
	if w.session != "" && resp.status >= 300 {
		return // an error's id must not displace one that works
	}
	// A new id in the middle of a session renames it.
	w.sessions = slices.DeleteFunc(w.sessions, func(s session) bool { return s.id == id || s.id == w.session })
	w.sessions = append(w.sessions, session{id: id, url: resp.url})
	if step != observation.Discover {
		w.session = id
	}
}

func (w *web) sessionHeader() http.Header {
	header := make(http.Header, 8)
	if w.revision != "" {
		header["Mcp-Protocol-Version"] = []string{w.revision}
	}
	if w.session != "" {
		header["Mcp-Session-Id"] = []string{w.session}
		w.sessions[len(w.sessions)-1].revision = w.revision
	}
	return header
}

// lostSession reports whether a reply says that the server does not know our
// session. That should be a 404, and is often a 400 or a plain JSON-RPC error.
func lostSession(rep *reply) bool {
	switch {
	case rep.succeeded() || rep.Status > http.StatusBadRequest && rep.Status != http.StatusNotFound && rep.Status != http.StatusGone:
		return false
	case rep.Status >= http.StatusNotFound && rep.answer.Match < wire.StringID:
		return true
	case rep.Content == observation.HTML || rep.mentions(wire.ReservedTool):
		return false
	}
	return rep.mentions("session") || rep.Status == http.StatusBadRequest && rep.mentions("not initialized")
}

// endSessions has its own short deadline, since a run that has timed out or was
// cancelled must not leave a session behind either.
func (w *web) endSessions() {
	if w.ctx.Err() != nil {
		w.pool.idle = nil
	}
	w.ctx, w.deadline = context.WithoutCancel(w.ctx), time.Now().Add(w.opts.Budget.Close)
	for len(w.sessions) > 0 && !w.over() {
		last := len(w.sessions) - 1
		s := w.sessions[last]
		w.sessions = w.sessions[:last]

		header := http.Header{"Mcp-Session-Id": {s.id}, "Accept": {"application/json, text/event-stream"}}
		if s.revision != "" {
			header.Set("Mcp-Protocol-Version", s.revision)
		}
		rep := w.begin(observation.Close)
		rep.URL = w.redact(s.url)
		if resp := w.fetch(httpRequest{method: http.MethodDelete, url: s.url, header: header}, rep); resp != nil {
			resp.reusable = resp.reusable && last > 0
			w.pool.release(resp)
		}
	}
}
