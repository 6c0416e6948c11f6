package probe

import (
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

const (
	// settleTime is for servers that acknowledge the end of the handshake before they have acted on it.
	settleTime = 100 * time.Millisecond
	// maxSettling is how long the lists of one handshake are given to stop changing.
	maxSettling = time.Second
	// firstRelistID keeps the ids of repeated listings apart, so that however many there were, the
	// replies that follow are the same from run to run.
	firstRelistID = 1000
)

// reading is one list as it was last read.
type reading struct {
	wire.Listing
	step observation.Step
	last *reply
	cost spending
}

// spending is a share of the run's budget.
type spending struct{ values, read, kept, pages int }

func (r *run) spent(pages pageBudget) spending {
	return spending{r.values, r.opts.Budget.RunBytes - int(r.bytesLeft.Load()), r.keptBytes, r.pages[pages]}
}

func (s spending) less(earlier spending) spending {
	return spending{s.values - earlier.values, s.read - earlier.read, s.kept - earlier.kept, s.pages - earlier.pages}
}

// affords reports whether a list could be read again at the same cost.
func (r *run) affords(l *reading) bool {
	bytes := r.opts.Budget.RunBytes
	left := spending{r.limits.Values, bytes, bytes, r.limits.Pages}.less(r.spent(r.pagesOf(l.step, 1))).less(l.cost)
	return min(left.values, left.read, left.kept, left.pages) >= 0
}

func (l *reading) complete() bool { return l.Progress == wire.Complete && l.last.Failure == "" }

// pageBudget names a count of pages. Each has the whole budget, so that no list is cut short by another.
type pageBudget struct {
	step                 observation.Step
	supplementary, again bool
}

func (r *run) pagesOf(step observation.Step, round int) pageBudget {
	return pageBudget{step, r.supplementary && r.revision != wire.Modern, round > 0}
}

// inventory reads the lists and makes the reserved call. It returns the last reply about tools.
// It asks for them even without the capability, which some servers forget to declare.
func (r *run) inventory(handshake *reply) *reply {
	r.settleBy, r.listed = time.Time{}, false
	tools := r.list(observation.List, handshake, 0)
	r.awaitSettled(tools, handshake)
	offersTools := handshake.answer.DeclaresTools() || len(tools.Items) > 0
	if !tools.complete() && (offersTools || tools.last.Failure != "" || !tools.last.answered() || tools.last.gated()) {
		return tools.last
	}
	last := tools.last
	if offersTools && !r.supplementary && !r.opts.Confined && !r.record.Credentials && !tools.Holds(wire.ReservedTool) {
		last = r.ask(r.callMessage())
	}
	r.supplement(func() {
		for _, step := range []observation.Step{observation.ListPrompts, observation.ListTemplates} {
			if handshake.answer.Declares(step) {
				r.awaitSettled(r.list(step, handshake, 0), handshake)
			}
		}
	})
	if r.announced[observation.List] {
		r.awaitSettled(tools, handshake)
	}
	r.listed = true
	return last
}

// supplement marks the requests that ask makes as beyond the handshake, tool list and call that the checks judge.
func (r *run) supplement(ask func()) {
	before := r.supplementary
	r.supplementary = true
	ask()
	r.supplementary = before
}

// list reads every page. Round counts the earlier readings that were recorded.
func (r *run) list(step observation.Step, handshake *reply, round int) *reading {
	l := &reading{Listing: wire.NewListing(step), step: step}
	mayRetry := handshake.Step == observation.Initialize && handshake.answer.DeclaresTools() && step == observation.List
	delete(r.announced, step)
	pages := r.pagesOf(step, round)
	defer func(before spending) { l.cost = r.spent(pages).less(before) }(r.spent(pages))
	for {
		m := r.listMessage(step, l.Cursor)
		m.round = round
		rep := r.ask(m)
		switch l.last = rep; {
		case rep.Failure != "":
			return l
		case rep.succeeded():
			if rep.answer.Result.Get("resultType").Text() == "input_required" {
				return l
			}
			if l.Add(rep.answer.Result); len(l.Items) > r.limits.Tools {
				rep.Failure = observation.TooManyTools
			}
			if l.Progress != wire.WantsPage || rep.Failure != "" {
				return l
			}
		case mayRetry && l.Pages == 0 && tooEarly(rep) && r.pause(settleTime):
			mayRetry = false
		default:
			l.Reject(rep.Status, rep.answer)
			return l
		}
	}
}

// tooEarly knows the Python SDK's wording too, which does not name the cause.
func tooEarly(rep *reply) bool {
	return rep.answer.Error.Kind() == canon.Object && !rep.gated() && !rep.Throttled() &&
		rep.mentions("initializ", "invalid request parameters")
}

// awaitSettled reads a list again, after list_changed or while there are no tools, until two
// readings agree. It polls, since over HTTP the announcement may go to a stream that is not open.
// A reading that repeats the one before is not recorded: how many there are depends on timing.
func (r *run) awaitSettled(l *reading, handshake *reply) {
	awaitsTools := func() bool {
		return l.step == observation.List && len(l.Items) == 0 && handshake.answer.DeclaresTools()
	}
	unsettled := r.announced[l.step] || awaitsTools()
	for wait := settleTime; unsettled && l.complete(); wait += settleTime {
		if r.settleBy.IsZero() {
			r.settleBy = time.Now().Add(maxSettling)
		}
		// A reading that the run cannot finish would cost it the list. That is right only for a list
		// that the server has called out of date.
		left, worthIt := time.Until(r.settleBy), r.announced[l.step] || r.affords(l)
		if left <= 0 || r.over() || time.Until(r.deadline) < 2*maxSettling || !worthIt || !r.pause(min(wait, left)) {
			return
		}
		recorded := len(r.replies)
		r.lastID, r.lastRelistID = r.lastRelistID, r.lastID
		again := r.list(l.step, handshake, l.last.Round+1)
		r.lastID, r.lastRelistID = r.lastRelistID, r.lastID
		if again.complete() && slices.Equal(sortedTexts(again.Items), sortedTexts(l.Items)) {
			r.forget(again, recorded)
			unsettled = awaitsTools()
		} else {
			*l = *again
		}
	}
	delete(r.announced, l.step)
}

func sortedTexts(entries []canon.Value) []string {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = entry.Raw()
	}
	slices.Sort(texts)
	return texts
}

// forget drops a repeated reading, whose replies begin at from, and the bodies that only they name.
// Asking again was our choice, so it costs the server none of the budget.
func (r *run) forget(l *reading, from int) {
	r.values, r.keptBytes = r.values-l.cost.values, r.keptBytes-l.cost.kept
	r.bytesLeft.Add(int64(l.cost.read))
	r.pages[r.pagesOf(l.step, 1)] -= l.cost.pages
	for _, dropped := range r.replies[from:] {
		if !slices.ContainsFunc(r.replies[:from], func(kept *reply) bool { return kept.Body == dropped.Body }) {
			delete(r.record.Bodies, dropped.Body)
		}
	}
	r.replies = r.replies[:from]
}
