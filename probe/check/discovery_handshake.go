package check

import (
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/message"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

func discoveryHandshake(e *evidence) Result {
	if e.attempt == nil {
		return e.explainNoHandshake()
	}
	x := e.attempt.handshake
	revision := e.attempt.revision()
	if revision > wire.Modern {
		return tooNew(revision)
	}
	defects, oddities := inspectHandshake(x)
	e.noteIssues(oddities, "In the "+stepName(x.Step)+" result, ")
	switch {
	case len(defects) > 0:
		return incomplete(x, defects)
	case deviates(oddities):
		return verified("The " + stepName(x.Step) + " result departs from the protocol's schema only as the notes say.")
	}
	return verified("The " + stepName(x.Step) + " result has all that its revision requires.")
}

func incomplete(x exchange, defects []toolset.Issue) Result {
	return failed(handshakeIncomplete, fmt.Sprintf("In the %s result, %s. Clients that validate it fail to connect.",
		stepName(x.Step), enumerate(defects, 10, "; ", describeIssue)))
}

// inspectHandshake holds a result to the schema of the revision that it names.
func inspectHandshake(x exchange) (defects, oddities []toolset.Issue) {
	found := issues{revision: (&attempt{handshake: x}).revision()}
	if x.Step == observation.Discover {
		message.Discover(x.Result, found.add)
	} else {
		message.Initialize(x.Result, found.add)
	}
	return found.defects, found.oddities
}

func handshakeDefects(x exchange) []toolset.Issue {
	defects, _ := inspectHandshake(x)
	return defects
}

// explainNoHandshake fails only a server that speaks MCP wrongly. Any other reply may be a gateway's, or a parked page.
func (e *evidence) explainNoHandshake() Result {
	tries := e.handshakes()
	if len(tries) == 0 {
		return e.silence()
	}
	for _, x := range tries {
		if result, found := e.gate(x); found {
			return result
		}
	}
	advertised := e.advertised()
	if len(advertised) > 0 && advertised[len(advertised)-1] > wire.Modern {
		return tooNew(advertised[0])
	}
	for _, x := range tries {
		if result, found := e.obstacle(x); found {
			return result
		}
		if x.Error.Exists() && x.Code() != wire.MethodNotFound {
			if len(x.Advertised()) > 0 || x.Step == observation.Initialize && x.Revision != wire.LatestLegacy {
				return unverified(noCommonRevision, "The server accepted none of the protocol revisions that the probe offered. Answer initialize with a revision that the server speaks, not with an error.")
			}
			return e.refusal(x)
		}
	}
	for _, x := range tries {
		switch {
		case x.Result.Get("supportedVersions").Kind() == canon.Array, x.Result.Exists() && x.Status >= 300:
			return e.refusal(tries[0])
		case x.Result.Get("capabilities").Exists():
			return incomplete(x, handshakeDefects(x))
		}
	}
	if e.seen.Sandboxed {
		return unverified(requestRefused, "It gave no MCP answer in the sandbox, where it may lack an argument, a key or the network.")
	}
	return unverified(notMCP, fmt.Sprintf("No way of shaking hands drew an MCP answer: %s got %s. Check that this is the MCP endpoint itself, whose path is often /mcp or /sse.",
		stepName(tries[0].Step), describeReply(tries[0])))
}

// withoutHandshake is the result of a check that needs a handshake and had none.
func (e *evidence) withoutHandshake() Result {
	if cause := e.explainNoHandshake(); cause.State == Unverified {
		return cause
	}
	return unverified(noHandshake, "No MCP handshake was completed.")
}
