package check

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// evidence is an observation, read once for all the checks.
type evidence struct {
	seen     *observation.Observation
	baseline *toolset.List
	// medium is Stdio or File, and empty over a network.
	medium observation.Transport

	// talk is the conversation with the endpoint, and lookups the requests for auth documents.
	talk, lookups []exchange
	attempts      []*attempt
	// attempt is the one that got furthest, or nil if no handshake drew a result.
	attempt *attempt
	// supplements are the attempts under initialize that followed a list under 2026-07-28, and
	// secondHandshake the last try at one. They are no part of talk.
	supplements     []*attempt
	secondHandshake exchange

	// shown is list, or the empty one of a server that has no tools capability.
	shown *toolset.List
	// current is shown if it is held against the baseline, and comparison the outcome if there is one.
	current    *toolset.List
	comparison *toolset.Comparison

	// list is nil unless it was read in full, and noList then says why.
	list     *toolset.List
	noList   Result
	findings []hygiene.Finding
	refused  compat.Report
	notes    []Note
}

// exchange is a recorded exchange with its body read.
type exchange struct {
	*observation.Exchange
	wire.Answer
	tree canon.Value
}

func (x exchange) succeeded() bool { return x.Result.Exists() && x.Status < 300 }

// attempt is a handshake that drew a result, and what was asked on the strength of it.
type attempt struct {
	handshake                 exchange
	tools, prompts, templates reading
	call                      *exchange
}

func gather(seen *observation.Observation, baseline *toolset.List) *evidence {
	e := &evidence{seen: seen, baseline: baseline, notes: []Note{}}
	trees := map[string]canon.Value{}
	for i := range seen.Exchanges {
		x := exchange{Exchange: &seen.Exchanges[i]}
		if x.Transport == observation.File {
			e.medium = x.Transport
			e.readFile(seen.Bodies[x.Body])
			return e
		}
		if x.Transport == observation.Stdio {
			e.medium = x.Transport
		}
		if x.Body != "" {
			if _, parsed := trees[x.Body]; !parsed {
				trees[x.Body], _ = canon.Parse(seen.Bodies[x.Body]) // a body that does not parse holds no answer
			}
			x.tree = trees[x.Body]
			x.Answer = wire.FindAnswer(x.tree, x.ID)
		}
		switch {
		case x.Step.IsMetadata():
			e.lookups = append(e.lookups, x)
		case x.Supplementary:
			e.follow(x)
		case x.Step != observation.Close:
			e.talk = append(e.talk, x)
			e.follow(x)
		}
	}
	for _, a := range e.attempts {
		if e.attempt == nil || a.progress() >= e.attempt.progress() || a.modern() && a.cutShort() {
			e.attempt = a
		}
	}
	e.readList()
	return e
}

// follow files an exchange under its attempt.
func (e *evidence) follow(x exchange) {
	if x.Supplementary && x.Step == observation.Initialize {
		e.secondHandshake = x
	}
	if x.succeeded() && (x.Step == observation.Initialize || x.Step == observation.Discover && x.OffersModern()) {
		if a := (&attempt{handshake: x}); x.Supplementary {
			e.supplements = append(e.supplements, a)
		} else {
			e.attempts = append(e.attempts, a)
		}
	}
	attempts := e.attempts
	if x.Supplementary && len(e.supplements) > 0 {
		attempts = e.supplements
	}
	if len(attempts) == 0 {
		return
	}
	switch a := attempts[len(attempts)-1]; {
	case x.Step == observation.Call:
		a.call = &x
	case x.Step.IsList():
		a.reading(x.Step).add(x)
	}
}

func (a *attempt) modern() bool { return a.handshake.Step == observation.Discover }

// cutShort reports a list that was not refused, but left unread. If that is the 2026-07-28 list, an
// older one must not stand in for it, since the two may differ.
func (a *attempt) cutShort() bool {
	if a.tools.listing.Pages > 0 || len(a.tools.pages) == 0 {
		return true
	}
	limits := []observation.Failure{observation.Timeout, observation.TooManyPages, observation.TooLarge, observation.TooManyRequests}
	return a.tools.lastPage().Throttled() || slices.Contains(limits, a.tools.lastPage().Failure)
}

func (a *attempt) progress() int {
	switch {
	case a.tools.complete():
		return 3
	case a.tools.listing.Pages > 0 || a.tools.listing.Progress == wire.Malformed:
		return 2
	case len(handshakeDefects(a.handshake)) == 0:
		return 1
	}
	return 0
}

// revision is the one that the handshake named, if that is a date.
func (a *attempt) revision() string {
	if a.modern() {
		return wire.Modern
	}
	if named := a.handshake.Result.Get("protocolVersion").Text(); wire.IsDate(named) {
		return named
	}
	return ""
}

// handshakes returns the tries at a handshake, the most telling first: the
// latest initialize, then the rest, back to discover.
func (e *evidence) handshakes() []exchange {
	var tries []exchange
	for _, step := range []observation.Step{observation.Initialize, observation.OpenStream, observation.Discover} {
		for _, x := range slices.Backward(e.talk) {
			if x.Step == step {
				tries = append(tries, x)
			}
		}
	}
	return tries
}

// note adds a note, unless there is one with that id.
func (e *evidence) note(id, message string) {
	if !slices.ContainsFunc(e.notes, func(n Note) bool { return n.ID == id }) {
		e.notes = append(e.notes, Note{id, message})
	}
}
