package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

// Sound reports an answer that only the server itself can have given, unlike a portal's or a gateway's page.
func (rec *Run) Sound() bool {
	return !rec.Run.VantageFault && rec.Run.Outcome == store.Qualified && rec.Run.Availability != availability.NotServing
}

// noteAvailability raises one event for a change of availability, and decides whether it is worth an alert.
// The cause is the reason why no tool list was read, if there is one.
func noteAvailability(rec *Run, before store.State, memory *store.Memory, cause check.Reason) {
	now, last := rec.Run.Availability, memory.Availability
	if last.Value == "" {
		last = store.Seen[availability.State]{Value: before.Availability, At: before.ObservedAt}
	}
	if memory.Availability = last; now == "" {
		return
	}
	memory.Availability = store.Seen[availability.State]{Value: now, At: rec.Run.ObservedAt}

	// One blocked run is common and harmless, so neither it nor its end is an alert.
	alerted := cmp.Or(memory.Alerted, last.Value, now)
	alerts := now != alerted && (now != availability.Blocked || last.Value == availability.Blocked)
	if memory.Alerted = alerted; alerts {
		memory.Alerted = now
	}
	if now == last.Value {
		rec.StillBlocked = alerts
		return
	}
	kind, detail := kindOfChange(rec, memory, cause)
	if last.Value == "" {
		return
	}
	detail.Availability, detail.Previous, detail.Recovered = now, last.Value, now.Up() && !alerted.Up()
	detail.Summary = fmt.Sprintf("now %s, was %s: %s", now, last.Value, now.Meaning())
	if cause != "" && !now.Up() {
		detail.Summary += " (" + string(cause) + ")"
	}
	// Where the run has noted that credentials are now asked for, or no longer, that is this very change.
	same := slices.IndexFunc(rec.Events, func(e store.Event) bool { return e.Kind == store.EventAuthChanged })
	if same >= 0 && now.Up() && last.Value.Up() {
		auth := &rec.Events[same].Detail
		detail.Before, detail.After = auth.Before, auth.After
		*auth = detail
		return
	}
	rec.Events = slices.Insert(rec.Events, 0, store.Event{Kind: kind, Since: last.At, At: rec.Run.ObservedAt, RunID: rec.Run.ID, Detail: detail, NoAlert: !alerts})
}

// kindOfChange gives silence and server errors kinds of their own. Each lasts until the server itself answers.
func kindOfChange(rec *Run, memory *store.Memory, cause check.Reason) (string, store.EventDetail) {
	set := func(flag *store.Seen[bool], value bool) store.EventDetail {
		*flag = store.Seen[bool]{Value: value, At: rec.Run.ObservedAt}
		return store.EventDetail{Before: json.RawMessage(fmt.Sprint(!value)), After: json.RawMessage(fmt.Sprint(value))}
	}
	switch now := rec.Run.Availability; {
	case now == availability.Silent:
		set(&memory.ServerErrors, false)
		return store.EventStoppedAnswering, set(&memory.Answering, false)
	case now == availability.NotServing && cause == "server_error":
		return store.EventServerErrorsBegan, set(&memory.ServerErrors, true)
	case now == availability.NotServing, now == availability.Blocked:
	case memory.ServerErrors.Value:
		set(&memory.Answering, true)
		return store.EventServerErrorsEnded, set(&memory.ServerErrors, false)
	case !memory.Answering.Value && !memory.Answering.At.IsZero():
		return store.EventResumedAnswering, set(&memory.Answering, true)
	}
	return store.EventAvailabilityChanged, store.EventDetail{}
}
