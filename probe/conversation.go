package probe

import (
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// maxSessions allows for a restart, or for replicas that do not share sessions.
const maxSessions = 3

// converse is the same on every transport: a handshake, the lists and one call, and then the lists
// under initialize if that was not the handshake.
func (r *run) converse() {
	discovered := r.discover(r.opts.Budget.Discover)
	last, settled := r.tryModern(discovered)
	if settled {
		r.secondView()
		return
	}
	if discovered.Failure == observation.Timeout && !r.over() {
		r.link.fallBack(discovered) // what ignores one POST may ignore initialize for the rest of the run
	}
	// Even after a 401: some gateways let through only the methods that they know.
	shaken := r.tryLegacy(discovered.answer.Advertised())

	// The server is awake now. It may list other tools under each revision, so a passing fault must
	// not choose between them. This comes last, so that it takes no time from an older server.
	if last.unclear() && shaken.answered() && !shaken.gated() && !r.over() {
		if timeout, ready := r.link.startOver(shaken); ready {
			readAlready := r.listed
			if r.tryModern(r.discover(timeout)); !readAlready {
				r.secondView()
			}
		}
	}
}

// secondView follows a list under 2026-07-28 with the one under initialize, which many clients use.
// What discover advertises is no guide: servers that name only 2026-07-28 answer initialize too.
func (r *run) secondView() {
	if !r.listed {
		return
	}
	r.responses = 0
	r.supplement(func() {
		if r.ctx.Err() != nil || !r.link.reconnect() {
			r.begin(observation.Initialize).Failure = observation.LocalFault
			return
		}
		r.tryLegacy(nil)
	})
}

// tryLegacy takes the inventory after initialize, and returns the last reply to that handshake.
func (r *run) tryLegacy(advertised []string) *reply {
	shaken := &reply{}
	for range maxSessions {
		if r.over() {
			break
		}
		if shaken = r.initialize(advertised); !shaken.succeeded() || r.offeredLate {
			break
		}
		if r.ask(initializedMessage()); r.throttled {
			break
		}
		if last := r.inventory(shaken); last.Failure != observation.SessionLost || last.Step != observation.List {
			break
		}
	}
	return shaken
}

func (r *run) discover(timeout time.Duration) *reply {
	r.revision = wire.Modern
	m := r.discoverMessage(timeout)
	r.discoverID, r.offeredLate = m.id, false
	return r.ask(m)
}

// tryModern takes the inventory if the server offers 2026-07-28. It returns the last reply,
// and whether that settled the matter.
func (r *run) tryModern(discovered *reply) (last *reply, settled bool) {
	if !discovered.offersModern() {
		return discovered, discovered.hopeless()
	}
	toolPages := pageBudget{step: observation.List}
	earlierPages := r.pages[toolPages]
	last = r.inventory(discovered)
	switch {
	case last.Step == observation.Call, last.succeeded(), r.pages[toolPages] > earlierPages+1:
		return last, true
	case last.Failure == observation.TooLarge, last.Failure == observation.TooDeep:
		return last, true
	}
	return last, last.hopeless() || last.gated() || !discovered.answer.DeclaresTools()
}

// initialize shakes hands, going down the revisions if the server refuses ours
// where it should have named its own.
func (r *run) initialize(advertised []string) *reply {
	offers, withHeader := wire.LegacyRevisions(), false
	for {
		r.revision = ""
		if withHeader {
			r.revision = offers[0]
		}
		rep := r.ask(r.initializeMessage(offers[0]))
		if rep.succeeded() {
			r.revision = offers[0]
			if agreed := rep.answer.Result.Get("protocolVersion").Text(); wire.IsDate(agreed) {
				r.revision = agreed
			}
			return rep
		}
		if rep.hopeless() || rep.gated() || r.over() {
			return rep
		}

		advertised = append(advertised, rep.answer.Advertised()...)
		aboutRevision := rep.Content != observation.HTML && (rep.answered() || rep.Status == 400) &&
			(rep.mentions("version", "revision") || len(rep.answer.Advertised()) > 0)
		switch {
		case aboutRevision && !withHeader && rep.mentions("header", "mcp-protocol-version"):
			withHeader = true
		case aboutRevision:
			if offers = remainingOffers(offers, advertised); len(offers) == 0 {
				return rep
			}
		case !r.link.fallBack(rep):
			return rep
		}
	}
}

func remainingOffers(offers, advertised []string) []string {
	return slices.DeleteFunc(offers[1:], func(offer string) bool {
		return len(advertised) > 0 && !slices.Contains(advertised, offer)
	})
}

// ask records and sends one message, if the budget allows.
func (r *run) ask(m message) *reply {
	rep := r.begin(m.step)
	rep.ID, rep.Revision, rep.Round = m.id, m.offer, m.round
	if m.step.IsList() {
		budget := r.pagesOf(m.step, m.round)
		if r.pages[budget]++; r.pages[budget] > r.limits.Pages {
			rep.Failure = observation.TooManyPages
			return rep
		}
	}
	if r.over() {
		rep.Failure = observation.Timeout
		return rep
	}
	if r.supplementary {
		m.timeout = max(time.Until(r.deadline)/2, 1) // one that hangs must leave time for the rest
	}
	r.link.send(m, rep)
	r.settle(rep)
	return rep
}
