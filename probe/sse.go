package probe

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// stream is an open HTTP+SSE session. Closing its connection ends it.
type stream struct {
	*feed
	conn *connection
	// url is where the stream came from, and inbox where messages go.
	url, inbox *url.URL
}

// fallBack tries HTTP+SSE, whose servers refuse a POST in every way, a JSON-RPC
// error included. It opens a new stream if the server has lost the last.
func (w *web) fallBack(failed *reply) bool {
	if failed.Failure == observation.SessionLost && w.streamsOpened < maxSessions {
		w.closeStream()
	} else if w.streamsOpened > 0 {
		return false
	}
	// Only a telling path is reason enough to try it before initialize.
	if failed.Step == observation.Discover && path.Base(w.address.Path) != "sse" {
		return false
	}
	refusedByMCP := failed.answered() && failed.Status < 300
	if w.stream != nil || refusedByMCP || failed.Failure == observation.RedirectUnfollowed || failed.Failure == observation.TooManyRedirects {
		return false
	}
	w.streamsOpened++

	rep := w.begin(observation.OpenStream)
	rep.Transport, rep.URL = observation.SSE, w.redact(w.address)
	resp := w.fetch(httpRequest{method: http.MethodGet, url: w.address, header: http.Header{"Accept": {"text/event-stream"}}}, rep)
	if resp == nil {
		return false
	}
	// A Streamable HTTP server's GET stream opens too, and then stays silent.
	_ = resp.conn.SetReadDeadline(w.within(w.opts.Budget.Discover))
	b, err := w.open(resp, rep)
	if err == nil && rep.Content == observation.EventStream && resp.status < 300 {
		events := wire.NewEventReader(b.Reader)
		for err == nil && rep.Failure == "" {
			var event wire.Event
			if event, err = events.Next(); event.Name == "endpoint" && w.adoptStream(event, events, b, resp, rep) {
				return true
			}
		}
	} else if err == nil {
		err = readText(b, rep)
	}
	if !rep.gated() && !rep.Throttled() {
		explainNoAnswer(rep, b, err)
	}
	resp.reusable = resp.reusable && errors.Is(err, io.EOF)
	w.pool.release(resp)
	return false
}

// adoptStream makes the rest of an event stream the source of answers, if its
// endpoint event names an address on the same origin.
func (w *web) adoptStream(first wire.Event, events *wire.EventReader, b body, resp *response, rep *reply) bool {
	inbox := resolve(resp.url, inboxReference(first.Data))
	if inbox == nil || netguard.Origin(inbox) != netguard.Origin(resp.url) {
		rep.Failure = observation.OtherOrigin
		return false
	}
	for name, values := range inbox.Query() {
		if (wire.Mentions(name, "sess") || len(values[0]) >= 20) && !strings.Contains(w.target.RawQuery, values[0]) {
			w.secrets.AddSession(values[0])
		}
	}
	if last := path.Base(inbox.Path); len(last) >= 20 && !strings.Contains(w.target.Path, last) {
		w.secrets.AddSession(last)
	}

	_ = resp.conn.SetDeadline(time.Time{})
	w.pool.body = nil // the stream keeps it
	w.stream = &stream{conn: resp.conn, url: resp.url, inbox: inbox, feed: newFeed(func() ([]byte, error) {
		b.meter.read = 0
		event, err := events.Next()
		if event.Unterminated && !balanced(event.Data) {
			return nil, io.ErrUnexpectedEOF
		}
		return event.Data, err
	})}
	return true
}

// inboxReference reads an endpoint event, which some servers encode as JSON.
func inboxReference(data []byte) string {
	value, err := canon.Parse(data)
	if err != nil {
		return string(data)
	}
	return cmp.Or(value.Text(), value.Get("uri").Text(), value.Get("url").Text(), value.Get("endpoint").Text())
}

func (w *web) sendToStream(m message, rep *reply) {
	rep.Transport, rep.URL = observation.SSE, w.redact(w.stream.url)
	hops := len(rep.Redirects)
	resp := w.fetch(httpRequest{http.MethodPost, w.stream.inbox, w.postHeader(m), m.body, m.timeout}, rep)
	for i := range rep.Redirects[hops:] {
		hop := &rep.Redirects[hops+i]
		hop.From, hop.To = originOf(hop.From), originOf(hop.To) // their paths may hold the session id
	}
	if resp == nil {
		return
	}
	w.stream.inbox = resp.url
	if m.id == 0 {
		w.pool.release(resp)
		return
	}

	// Refusals come in the reply to the POST, and from some servers the answer too.
	if resp.status >= 300 {
		w.readAnswer(resp, rep)
		if w.settle(rep); lostSession(rep) {
			rep.Failure = observation.SessionLost
		}
		return
	}
	if resp.status == http.StatusOK && declaredContent(resp) == observation.JSON {
		if w.readAnswer(resp, rep); rep.answered() {
			return
		}
		rep.Failure, rep.Size, rep.Quirks, rep.doubtful = "", 0, nil, nil
	} else {
		w.pool.release(resp)
	}
	rep.Content, rep.Millis = observation.EventStream, 0
	w.await(w.stream.feed, rep, resp.sent, resp.deadline)
}

func originOf(recorded string) string {
	u, err := url.Parse(recorded)
	if err != nil || recorded == "" {
		return ""
	}
	return netguard.Origin(u)
}

func (w *web) closeStream() {
	if w.stream != nil {
		ended := w.stream
		w.stream = nil
		ended.conn.drop()
		ended.drain()
	}
}
