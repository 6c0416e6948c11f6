package check

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// partOf gives the part of a saved list that each step reads.
var partOf = map[observation.Step]toolset.Part{
	observation.List: toolset.Tools, observation.ListPrompts: toolset.Prompts, observation.ListTemplates: toolset.Templates,
}

// reading is the pages of one list, joined as the probe joined them.
type reading struct {
	listing wire.Listing
	pages   []exchange
	// superseded holds the entries of earlier readings, which a client may have been shown too.
	superseded []canon.Value
}

func (r *reading) add(x exchange) {
	if len(r.pages) == 0 || x.Round != r.lastPage().Round {
		*r = reading{listing: wire.NewListing(x.Step), superseded: append(r.superseded, r.listing.Items...)}
	}
	r.pages = append(r.pages, x)
	if x.succeeded() && x.Result.Get("resultType").Text() != "input_required" {
		r.listing.Add(x.Result)
	} else if x.Failure == "" {
		r.listing.Reject(x.Status, x.Answer)
	}
}

func (r *reading) lastPage() exchange { return r.pages[len(r.pages)-1] }

func (r *reading) complete() bool {
	return r.listing.Progress == wire.Complete && r.lastPage().Failure == ""
}

// entries gives no more than a saved list may hold, which a list that was cut short may exceed.
func (r *reading) entries() []canon.Value { return capped(r.listing.Items) }

func capped(entries []canon.Value) []canon.Value {
	return entries[:min(len(entries), suite.Defined().Budget.Tools)]
}

func (a *attempt) reading(step observation.Step) *reading {
	switch step {
	case observation.ListPrompts:
		return &a.prompts
	case observation.ListTemplates:
		return &a.templates
	default:
		return &a.tools
	}
}

// refuses reports that an exchange is the server's own refusal, and no fault that may pass.
func (e *evidence) refuses(x exchange) bool {
	_, hindered := e.obstacle(x)
	if x.Match == wire.NoMatch { // anything else without JSON-RPC may be a gateway's
		return !hindered && x.Content != observation.HTML && (x.Status == 400 || x.Status == 405)
	}
	return !hindered && (x.Code() != wire.InternalError || x.LacksMethod())
}

// showsAll reports whether an attempt read all of the tools, or showed that there are none.
func (e *evidence) showsAll(a *attempt) bool {
	r := &a.tools
	return r.complete() || !a.handshake.DeclaresTools() && len(r.pages) > 0 && len(r.listing.Items) == 0 &&
		r.lastPage().Match != wire.NoMatch && (e.refuses(r.lastPage()) || r.lastPage().Failure == "" && r.lastPage().LacksMethod())
}

// savedForm writes what the run read as toolset.Unmarshal reads it.
func (e *evidence) savedForm() []byte {
	a := e.attempt
	fields := append(e.viewFields(a), canon.Field{Key: "profile", Value: canon.StringOf(string(e.seen.Profile))})
	if e.seen.ReadsAll() {
		handshake := toolset.Legacy
		if a.modern() {
			handshake = toolset.Modern
		}
		fields = append(fields, canon.Field{Key: "handshake", Value: canon.StringOf(string(handshake))})
		if other := e.otherView(); other.Exists() {
			fields = append(fields, canon.Field{Key: "other_handshake", Value: other})
		}
	}
	return []byte(canon.ObjectOf(fields).Raw())
}

func (e *evidence) viewFields(a *attempt) []canon.Field {
	fields := []canon.Field{{Key: "instructions", Value: a.instructions()}, {Key: "tools", Value: canon.ArrayOf(a.tools.entries()...)}}
	if !e.seen.ReadsAll() {
		return fields
	}
	for _, step := range []observation.Step{observation.ListPrompts, observation.ListTemplates} {
		value := canon.StringOf("unread")
		if a.knows(step) {
			value = canon.ArrayOf(a.reading(step).entries()...)
		}
		fields = append(fields, canon.Field{Key: partOf[step].Key(), Value: value})
	}
	return fields
}

func (a *attempt) instructions() canon.Value {
	if text := a.handshake.Result.Get("instructions"); text.Kind() == canon.String {
		return text
	}
	return canon.NullValue()
}

// knows reports whether the prompts or templates were read in full, or are not declared.
func (a *attempt) knows(step observation.Step) bool {
	return !a.handshake.Declares(step) || a.reading(step).complete()
}

// otherView is the saved form's account of the handshake that the run's list is not from.
// It is missing if the server refuses that handshake.
func (e *evidence) otherView() canon.Value {
	if !e.attempt.modern() {
		// The last word on 2026-07-28 is a discover, or the page that was asked for after it.
		var last exchange
		for _, x := range e.talk {
			if x.Step == observation.Discover {
				last = x
			}
		}
		for _, a := range e.attempts {
			if a.modern() && a.handshake.Exchange == last.Exchange && len(a.tools.pages) > 0 {
				// A client that has discovered 2026-07-28 falls back only if the error names other revisions.
				if last = a.tools.lastPage(); !e.showsAll(a) && len(last.Advertised()) == 0 {
					return canon.StringOf("unanswered")
				}
				break
			}
		}
		return e.unlessRefused(last)
	}
	var second *attempt
	for _, a := range slices.Concat(e.attempts, e.supplements) {
		if !a.modern() && (second == nil || !e.showsAll(second) || e.showsAll(a)) {
			second = a
		}
	}
	switch {
	case second == nil && !e.secondHandshake.stoppedByUs():
		return e.unlessRefused(e.secondHandshake)
	case second == nil, !e.showsAll(second):
		return canon.StringOf("unread")
	case second.repeats(e.attempt):
		return canon.StringOf("same") // as it nearly always is, which spares examining it twice
	}
	return canon.ObjectOf(e.viewFields(second))
}

// stoppedByUs reports a request that the probe did not send, or whose reply it did not read.
func (x exchange) stoppedByUs() bool {
	ours := []observation.Failure{observation.LocalFault, observation.TooLarge, observation.TooDeep, observation.TooManyRequests}
	return x.Exchange == nil || x.Transport == "" || x.Throttled() || slices.Contains(ours, x.Failure)
}

func (e *evidence) unlessRefused(x exchange) canon.Value {
	if x.Exchange != nil && e.refuses(x) {
		return canon.Value{}
	}
	return canon.StringOf("unanswered")
}

func (a *attempt) repeats(other *attempt) bool {
	for step := range partOf {
		if step != observation.List && a.knows(step) != other.knows(step) ||
			!slices.EqualFunc(a.reading(step).listing.Items, other.reading(step).listing.Items, func(x, y canon.Value) bool { return x.Raw() == y.Raw() }) {
			return false
		}
	}
	return a.instructions().Raw() == other.instructions().Raw()
}

// leftOut returns what the server showed and the run's list does not hold: readings that were
// superseded, and those that were cut short.
func (e *evidence) leftOut() (lists []*toolset.List) {
	if !e.seen.ReadsAll() {
		return nil
	}
	for _, a := range slices.Concat(e.attempts, e.supplements) {
		apart := a != e.attempt && !e.showsAll(a)
		fields, found := []canon.Field{{Key: "instructions", Value: a.instructions()}}, apart
		for step, part := range partOf {
			r := a.reading(step)
			entries := r.superseded
			if apart || step != observation.List && !r.complete() {
				entries = slices.Concat(entries, r.listing.Items)
			}
			fields, found = append(fields, canon.Field{Key: part.Key(), Value: canon.ArrayOf(capped(entries)...)}), found || len(entries) > 0
		}
		if !found {
			continue
		}
		if list, err := toolset.Unmarshal([]byte(canon.ObjectOf(fields).Raw())); err == nil {
			lists = append(lists, list)
		}
	}
	return lists
}

// noteViews says where clients are shown different things, and what was not read.
func (e *evidence) noteViews() {
	if e.shown == nil {
		return
	}
	if e.differingView() != nil {
		e.note("handshakes_differ", "Clients that begin with initialize are shown something other than those that speak 2026-07-28. Each list is compared with its own baseline.")
	}
	if gaps := e.shown.Unread(); len(gaps) > 0 {
		e.note(string(partlyRead), describeGaps(gaps))
	}
	if x := e.secondHandshake; x.Exchange != nil && len(e.supplements) == 0 && !x.stoppedByUs() && !e.refuses(x) {
		e.note("initialize_unanswered", "initialize got no clear answer, so what the server shows to older clients is unknown. Answer it, if only with an error.")
	}
	if e.attempt != nil && len(e.attempt.tools.pages) > 0 && e.attempt.tools.lastPage().Round > 0 {
		e.note("list_settled", "The tool list changed just after the handshake, and its last state counts. Clients that list only once may be shown an earlier one.")
	}
}

// differingView is the second view, if it was read and shows something that the first does not.
func (e *evidence) differingView() *toolset.List {
	views := e.shown.Views()
	if len(views) == 1 {
		return nil
	}
	first, second := views[0].Fingerprints(), views[1].Fingerprints()
	if first.Surface.Digest == second.Surface.Digest && (first.Prompts.Digest == second.Prompts.Digest || first.Prompts.Err != nil || second.Prompts.Err != nil) {
		return nil
	}
	return views[1]
}
