package probe

import (
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// maxResumptions bounds the GETs for one answer.
const maxResumptions = 4

func (w *web) send(m message, rep *reply) {
	if m.id == 0 {
		m.timeout = w.opts.Budget.Discover // no answer is due, so it must not take the run's time
	}
	if w.stream != nil {
		w.sendToStream(m, rep)
		return
	}
	handshake := m.step == observation.Discover || m.step == observation.Initialize
	if handshake {
		w.session = ""
	}
	rep.Transport, rep.URL = observation.StreamableHTTP, w.redact(w.address)
	resp := w.fetch(httpRequest{http.MethodPost, w.address, w.postHeader(m), m.body, m.timeout}, rep)
	if resp == nil {
		return
	}
	hadSession := w.session != ""
	w.takeSession(resp, m.step)
	if m.id == 0 {
		w.pool.release(resp)
		return
	}

	events := w.readAnswer(resp, rep)
	if w.stream != nil {
		w.sendToStream(m, rep)
		return
	}
	if rep.answered() || rep.Status == http.StatusUnauthorized {
		w.address = resp.url // spares the later requests their redirects
	}
	if unfinished(rep) && (events != nil && events.LastID != "" || hadSession && rep.Status == http.StatusAccepted) {
		w.resume(events, resp, rep)
	}
	w.settle(rep)
	if hadSession && lostSession(rep) {
		rep.Failure = observation.SessionLost
	}
}

func (w *web) startOver(*reply) (time.Duration, bool) { return w.opts.Budget.Discover, w.stream == nil }

func (w *web) reconnect() bool { return true }

func unfinished(rep *reply) bool {
	return rep.Failure == observation.NoAnswer || rep.Failure == observation.ConnectionLost
}

func (w *web) postHeader(m message) http.Header {
	header := w.sessionHeader()
	header["Content-Type"] = []string{"application/json"}
	header["Accept"] = []string{"application/json, text/event-stream"}
	if w.revision == wire.Modern && m.method != "" {
		header["Mcp-Method"] = []string{m.method}
		if m.step == observation.Call {
			header["Mcp-Name"] = []string{wire.ReservedTool}
		}
	}
	return header
}

// readAnswer reads a reply up to rep's answer, and releases it. If the reply was
// an event stream it returns the reader, which knows how to resume.
func (w *web) readAnswer(resp *response, rep *reply) *wire.EventReader {
	// The status says enough, so a slow body must not use up the run.
	statusSuffices := rep.gated() || rep.Throttled()
	if statusSuffices {
		_ = resp.conn.SetReadDeadline(w.within(w.opts.Budget.Discover))
	}
	b, err := w.open(resp, rep)
	var events *wire.EventReader
	switch {
	case err != nil:
	case rep.Content == observation.EventStream:
		events = wire.NewEventReader(b.Reader)
		if err = w.readEvents(events, b, resp, rep); w.stream != nil && w.stream.conn == resp.conn {
			return nil
		}
	case rep.Content == observation.JSON:
		err = w.readJSON(b, resp, rep)
	default:
		err = readText(b, rep)
	}

	if rep.answered() {
		rep.Millis = millisSince(resp.sent)
		if declaredContent(resp) != rep.Content {
			rep.note(observation.WrongContentType)
		}
	} else if !statusSuffices {
		explainNoAnswer(rep, b, err)
	}
	b.checkLength(resp, rep)
	resp.reusable = resp.reusable && (err == nil || errors.Is(err, io.EOF))
	w.pool.release(resp)
	return events
}

func explainNoAnswer(rep *reply, b body, err error) {
	switch {
	case rep.Failure != "":
	case err != nil && !errors.Is(err, io.EOF):
		rep.Failure, rep.Millis = readFailure(err), 0
	case rep.Has(observation.InvalidJSON):
	case rep.Status == http.StatusAccepted, rep.Status < 300 && rep.Content == observation.EventStream:
		rep.Failure = observation.NoAnswer
	case rep.Content != "" && rep.doubtful == nil:
		rep.Size = b.meter.read
		rep.noteGate()
	}
}

// noteGate records that a reply which is not MCP says why it turns the probe away, since its text is not kept.
// Any web page may speak of credentials or limits, so only a firewall's own phrases count there.
func (rep *reply) noteGate() {
	switch {
	case rep.mentions("requested url was rejected", "incapsula incident", "checking your browser", "no required ssl certificate"):
		rep.note(observation.BotChallenge)
	case rep.Content == observation.HTML:
	case rep.mentions(wire.CredentialWords()...):
		rep.note(observation.AsksForKey)
	case rep.mentions("rate limit", "rate_limit", "ratelimit", "rate-limit", "too many requests", "quota", "throttl", "try again later"):
		rep.note(observation.SpeaksOfLimit)
	}
}

func (w *web) readEvents(events *wire.EventReader, b body, resp *response, rep *reply) error {
	for {
		event, err := events.Next()
		if err != nil {
			return err
		}
		if event.Name == "endpoint" && w.stream == nil && rep.Status < 300 {
			if rep.Step == observation.Discover {
				return io.EOF
			}
			if rep.Step == observation.Initialize && w.adoptStream(event, events, b, resp, rep) {
				rep.note(observation.EndpointOnPost)
				return nil
			}
		}
		if event.Unterminated && !balanced(event.Data) {
			return io.ErrUnexpectedEOF
		}
		if w.receive(event.Data, rep, rep.Step == observation.Resume) {
			if event.Unterminated {
				rep.note(observation.UnterminatedEvent)
			}
			if event.Name != "message" {
				rep.note(observation.UnusualEventName)
			}
			return nil
		}
	}
}

// readJSON also reads messages that follow one another, as in NDJSON.
func (w *web) readJSON(b body, resp *response, rep *reply) error {
	for {
		text, err := wire.NextJSON(b.Reader)
		if errors.Is(err, io.EOF) && len(text) > 0 && rep.text == "" && resp.length < 0 {
			return io.ErrUnexpectedEOF // nothing shows that the reply was meant to end here
		}
		if err != nil && !errors.Is(err, io.EOF) || len(text) == 0 {
			return err
		}
		if w.receive(text, rep, false) {
			return nil
		}
		if rep.text == "" {
			rep.text = string(text[:min(len(text), 2048)])
		}
	}
}

func readText(b body, rep *reply) error {
	head, err := b.Peek(2048)
	if rep.text = string(head); err == nil {
		_, err = io.Copy(io.Discard, b)
	}
	return err
}

// resume asks with GET for an answer that the server's reply to the POST promised but did not hold.
func (w *web) resume(events *wire.EventReader, original *response, rep *reply) {
	var lastID string
	var wait time.Duration
	for range maxResumptions {
		if events != nil && events.LastID != "" {
			lastID = events.LastID
		}
		if events != nil && events.Retry > 0 {
			wait = events.Retry
		}
		if !httpguts.ValidHeaderFieldValue(lastID) || time.Until(original.deadline) <= wait || !w.pause(wait) {
			return
		}
		header := w.sessionHeader()
		header.Set("Accept", "text/event-stream")
		if lastID != "" {
			header.Set("Last-Event-ID", lastID)
		}
		resumed := w.begin(observation.Resume)
		resumed.ID, resumed.URL = rep.ID, w.redact(original.url)
		resp := w.fetch(httpRequest{http.MethodGet, original.url, header, nil, max(time.Until(original.deadline), 1)}, resumed)
		if resp == nil {
			return
		}
		if resp.status != http.StatusOK {
			w.pool.release(resp)
			return
		}
		events = w.readAnswer(resp, resumed)
		if resumed.answered() {
			rep.answer, rep.Body, rep.Failure, rep.Millis = resumed.answer, resumed.Body, "", millisSince(original.sent)
			rep.Quirks, resumed.Body, resumed.Quirks = append(rep.Quirks, resumed.Quirks...), "", nil
			return
		}
		if !unfinished(resumed) {
			if resumed.Failure != "" {
				rep.Failure = resumed.Failure
			}
			return
		}
	}
}
