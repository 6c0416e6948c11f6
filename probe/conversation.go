package probe

import (
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

const (
	// maxSessions allows for a restart, or for replicas that do not share sessions.
	maxSessions = 3
	// settleTime is for servers that acknowledge the end of the handshake before they have acted on it.
	settleTime = 100 * time.Millisecond
)

// converse is the same on every transport: a handshake, the list, one call.
func (r *run) converse() {
	discovered := r.discover(r.opts.Budget.Discover)
	last, settled := r.tryModern(discovered)
	if settled {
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
			r.tryModern(r.discover(timeout))
		}
	}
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
	earlierPages := r.pages
	last = r.inventory(discovered)
	switch {
	case last.Step == observation.Call, last.succeeded(), r.pages > earlierPages+1:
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

// inventory reads the list and makes the reserved call. It returns the last reply.
// It asks even without the tools capability, which some servers forget to declare.
func (r *run) inventory(handshake *reply) *reply {
	var listing wire.Listing
	last := r.list(&listing, handshake)
	offersTools := handshake.answer.DeclaresTools() || len(listing.Tools) > 0
	if listing.Progress != wire.Complete || last.Failure != "" || !offersTools ||
		r.opts.Confined || r.record.Credentials || listing.Holds(wire.ReservedTool) {
		return last
	}
	return r.ask(r.callMessage())
}

func (r *run) list(listing *wire.Listing, handshake *reply) *reply {
	mayRetry := handshake.Step == observation.Initialize && handshake.answer.DeclaresTools()
	for {
		rep := r.ask(r.listMessage(listing.Cursor))
		switch {
		case rep.Failure != "":
			return rep
		case rep.succeeded():
			if rep.answer.Result.Get("resultType").Text() == "input_required" {
				return rep
			}
			if listing.Add(rep.answer.Result); len(listing.Tools) > r.limits.Tools {
				rep.Failure = observation.TooManyTools
			}
			if listing.Progress != wire.WantsPage || rep.Failure != "" {
				return rep
			}
		case mayRetry && listing.Pages == 0 && tooEarly(rep) && r.pause(settleTime):
			mayRetry = false
		default:
			listing.Reject(rep.Status, rep.answer)
			return rep
		}
	}
}

// tooEarly knows the Python SDK's wording too, which does not name the cause.
func tooEarly(rep *reply) bool {
	return rep.answer.Error.Kind() == canon.Object && !rep.gated() && !rep.Throttled() &&
		rep.mentions("initializ", "invalid request parameters")
}

// ask records and sends one message, if the budget allows.
func (r *run) ask(m message) *reply {
	rep := r.begin(m.step)
	rep.ID, rep.Revision = m.id, m.offer
	if m.step == observation.List {
		if r.pages++; r.pages > r.limits.Pages {
			rep.Failure = observation.TooManyPages
			return rep
		}
	}
	if r.over() {
		rep.Failure = observation.Timeout
		return rep
	}
	r.link.send(m, rep)
	r.settle(rep)
	return rep
}
