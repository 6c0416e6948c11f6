package record

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

func (rec *Run) raise(kind string, since time.Time, detail store.EventDetail) {
	rec.Events = append(rec.Events, store.Event{Kind: kind, Since: since, At: rec.Run.ObservedAt, RunID: rec.Run.ID, Detail: detail})
}

// note remembers a value, and raises an event if it is another than before. A first observation is no change.
func note[T bool | string](rec *Run, last *store.Seen[T], value T, kind, summary string) {
	if !last.At.IsZero() && last.Value != value {
		before, _ := json.Marshal(last.Value) // neither type can fail
		after, _ := json.Marshal(value)
		rec.raise(kind, last.At, store.EventDetail{Before: before, After: after, Summary: summary})
	}
	*last = store.Seen[T]{Value: value, At: rec.Run.ObservedAt}
}

func noteAnswering(rec *Run, last *store.Seen[bool]) {
	switch outcome := rec.Run.Outcome; {
	case outcome.Answered():
		note(rec, last, true, store.EventResumedAnswering, "answers again")
	case outcome == store.Silent:
		note(rec, last, false, store.EventStoppedAnswering, "gave no HTTP response")
	}
}

// noteServerErrors follows the other way of being down: a gateway that answers for a server that does not.
func noteServerErrors(rec *Run, last *store.Seen[bool], results []check.Result) {
	switch {
	case rec.Run.Outcome == store.Qualified:
		note(rec, last, false, store.EventServerErrorsEnded, "no longer answers the handshake with a server error")
	case rec.Run.Outcome == store.Silent:
		last.Value = false // whatever ends the silence is news
	case slices.ContainsFunc(results, func(r check.Result) bool { return r.ID == check.DiscoveryHandshake && r.Reason == "server_error" }):
		note(rec, last, true, store.EventServerErrorsBegan, "answers the handshake with a server error (HTTP 5xx)")
	}
}
