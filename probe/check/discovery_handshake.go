package check

import (
	"fmt"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

func discoveryHandshake(e *evidence) Result {
	if e.attempt == nil {
		return e.explainNoHandshake()
	}
	x := e.attempt.handshake
	defects := handshakeDefects(x)
	switch revision := e.attempt.revision(); {
	case revision > wire.Modern:
		return tooNew(revision)
	case len(defects) > 0:
		return incomplete(x, defects)
	}
	return verified("The " + stepName(x.Step) + " result has all that its revision requires.")
}

func incomplete(x exchange, defects []string) Result {
	return failed(handshakeIncomplete, fmt.Sprintf("In the %s result, %s. Strict clients refuse such a result.", stepName(x.Step), strings.Join(defects, "; ")))
}

func handshakeDefects(x exchange) []string {
	var defects []string
	require := func(parent canon.Value, path string, want canon.Kind) bool {
		value := parent.Get(path[strings.LastIndexByte(path, '.')+1:])
		if value.Kind() != want {
			defects = append(defects, wrongKind(path, value, want))
		}
		return value.Kind() == want
	}
	result := x.Result
	require(result, "capabilities", canon.Object)
	if x.Step == observation.Discover {
		require(result, "supportedVersions", canon.Array)
		require(result, "resultType", canon.String)
		require(result, "ttlMs", canon.Number)
		require(result, "cacheScope", canon.String)
	} else {
		require(result, "protocolVersion", canon.String)
		if require(result, "serverInfo", canon.Object) {
			require(result.Get("serverInfo"), "serverInfo.name", canon.String)
			require(result.Get("serverInfo"), "serverInfo.version", canon.String)
		}
	}
	if result.Get("instructions").Present() {
		require(result, "instructions", canon.String)
	}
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
