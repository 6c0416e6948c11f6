package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// noteOddities notes what a tolerant client gets past and a strict one may not.
func (e *evidence) noteOddities() {
	for _, x := range e.talk {
		e.noteExchange(x)
	}
	if a := e.attempt; a != nil {
		e.noteHandshake(a)
		e.noteListing(a)
		e.noteMissingMethods(a)
	}
	e.noteViews()
	if e.secretEchoed() {
		e.note(string(observation.SecretEchoed), quirkMessage(observation.SecretEchoed))
	}
}

// secretEchoed looks at the supplementary replies, whose other quirks are not noted.
func (e *evidence) secretEchoed() bool {
	return slices.ContainsFunc(e.seen.Exchanges, func(x observation.Exchange) bool { return x.Supplementary && x.Has(observation.SecretEchoed) })
}

func (e *evidence) noteExchange(x exchange) {
	for _, quirk := range x.Quirks {
		// How a refusal of discover is framed matters to no one.
		matters := x.Step != observation.Discover || x.succeeded() || quirk == observation.RenamedChallenge
		if quirk == observation.StrayOutput { // the headers of Content-Length framing are no logs
			matters = !slices.ContainsFunc(e.talk, func(x exchange) bool { return x.Failure == observation.LengthFraming })
		}
		if message := quirkMessage(quirk); message != "" && matters {
			e.note(string(quirk), message)
		}
	}
	if x.succeeded() {
		e.noteEnvelope(x)
	}
	switch {
	case x.Step == observation.Resume:
		e.note("resumed_stream", "An answer had to be asked for with a second request, which older clients do not do.")
	case x.Step == observation.Initialized && x.Transport == "": // the run had no time left to send it
	case x.Step == observation.Initialized && x.Failure != "":
		e.note("initialized_not_acknowledged", "notifications/initialized got no response; the specified one is an empty 202.")
	case x.Step == observation.Initialized && x.Status != 0 && x.Status != 202 && !x.Throttled():
		e.note("initialized_status", fmt.Sprintf("notifications/initialized got HTTP %d; the specified response is an empty 202.", x.Status))
	case e.list != nil:
		e.noteSetback(x)
	}
}

// noteSetback names what a run got past on its way to the list.
func (e *evidence) noteSetback(x exchange) {
	switch {
	case x.Failure == observation.SessionLost:
		e.note("session_lost", "The server forgot a session that it had just given. Replicas need shared or sticky sessions, or none.")
	case x.Step == observation.Discover && e.attempt.modern(): // a second try worked
	case x.Step == observation.Discover && x.Failure == observation.Timeout && e.medium == "":
		e.note("discover_unanswered", "server/discover got no answer in time, which makes 2026-07-28 clients wait. Answer unknown methods with error -32601.")
	case x.Step == observation.Discover && x.Status >= 500:
		e.note("discover_server_error", fmt.Sprintf("server/discover got HTTP %d. Answer unknown methods with error -32601.", x.Status))
	case x.Failure == observation.ProcessExited && x.Step != observation.Call:
		e.note("exited_on_discover", "The server ended when it was sent server/discover, and was started again. Answer unknown methods with error -32601.")
	}
}

func (e *evidence) noteEnvelope(x exchange) {
	switch x.Match {
	case wire.StringID:
		e.note("string_id", "A numeric request id came back as a string, which some clients do not match.")
	case wire.OtherID:
		e.note("wrong_id", "An answer did not carry its request's id, so most clients would go on waiting.")
	}
	if x.Batched {
		e.note("batched_answer", "An answer came in an array, which only revision 2025-03-26 allows.")
	}
	if x.Unversioned {
		e.note("no_jsonrpc_member", `An answer lacks "jsonrpc":"2.0", which strict clients need.`)
	}
	if x.tree.Get("error").Exists() {
		e.note("error_beside_result", "An answer has an empty error field beside its result, which strict clients refuse.")
	}
	for _, object := range []canon.Value{x.tree, x.Result} {
		for _, field := range object.Fields() {
			if field.Repeated {
				e.note("repeated_key", "An answer gives a key more than once; the last value counts.")
			}
		}
	}
}

func (e *evidence) noteHandshake(a *attempt) {
	if !a.modern() && slices.ContainsFunc(e.attempts, (*attempt).modern) {
		e.note("modern_list_failed", "The server advertises 2026-07-28, but tools/list did not work under it, so initialize was used.")
	}
	if !a.modern() && a.handshake.Revision != wire.LatestLegacy {
		e.note("revision_refused", "The server refused newer revisions with an error. It should answer initialize with the revision that it speaks.")
	}
	if e.list != nil && !a.handshake.DeclaresTools() {
		e.note("undeclared_tools", "The server lists tools without declaring the tools capability, so some clients never ask for them.")
	}
}

func (e *evidence) noteListing(a *attempt) {
	if a.tools.listing.EndedOnEmptyCursor {
		e.note("empty_cursor", `The last page has "nextCursor":"", which 2026-07-28 clients take for a real cursor. Leave it out.`)
	}
	if a.tools.listing.OddCursor {
		e.note("non_string_cursor", "nextCursor is not a string, which strict clients refuse.")
	}
	for i, page := range a.tools.pages {
		if result := page.Result; a.modern() && page.succeeded() && (!result.Get("resultType").Present() || !result.Get("ttlMs").Present() || !result.Get("cacheScope").Present()) {
			e.note("missing_result_members", "A tools/list result lacks resultType, ttlMs or cacheScope, which 2026-07-28 requires.")
		}
		if i == 0 && !page.succeeded() && e.list != nil {
			e.note("list_retried", "The first tools/list was refused as too early, and a second worked.")
		}
	}
}

// noteMissingMethods notes each capability that is declared while its list method is not there.
func (e *evidence) noteMissingMethods(a *attempt) {
	var methods []string
	for _, step := range []observation.Step{observation.List, observation.ListPrompts, observation.ListTemplates} {
		if r := a.reading(step); a.handshake.Declares(step) && len(r.pages) > 0 && r.listing.Pages == 0 && r.lastPage().LacksMethod() {
			methods = append(methods, wire.ListMethod(step))
		}
	}
	if len(methods) > 0 {
		e.note("list_method_missing", `The server answers `+strings.Join(methods, " and ")+
			` with "method not found", though it declares the capability, so clients ask and get an error. Answer with an empty list, or do not declare it.`)
	}
}

func quirkMessage(quirk observation.Quirk) string {
	switch quirk {
	case observation.WrongContentType:
		return "An answer's Content-Type does not fit its body. Clients go by application/json and text/event-stream."
	case observation.ByteOrderMark:
		return "A reply starts with a byte order mark, which some JSON parsers refuse."
	case observation.NotUTF8:
		return "A reply is in UTF-16, where the protocol requires UTF-8."
	case observation.WrongLength:
		return "A compressed reply is not as long as its Content-Length says, so clients wait for the rest or fail. Declare the length after compression, or none."
	case observation.UnterminatedEvent:
		return "An event stream ended without the blank line after its last event, which many clients then drop."
	case observation.UnusualEventName:
		return `An answer came in an event that is not named "message", which many clients skip.`
	case observation.EndpointOnPost:
		return "A POST opened an HTTP+SSE stream, which can leave Streamable HTTP clients waiting. Answer it with 405."
	case observation.StrayOutput:
		return "The server writes text that is not JSON-RPC to standard output. Send logs to standard error."
	case observation.RenamedChallenge:
		return "The challenge came as x-amzn-remapped-www-authenticate, which clients do not read. Map it back to WWW-Authenticate."
	case observation.SecretEchoed:
		return "A reply held a header value or credential of yours. It was replaced by REDACTED, in the fingerprints too."
	}
	return ""
}
