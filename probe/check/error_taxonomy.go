package check

import (
	"fmt"

	"github.com/mcplookout/lookout/probe/internal/wire"
)

func errorTaxonomy(e *evidence) Result {
	if e.attempt == nil {
		return e.withoutHandshake()
	}
	if e.attempt.call == nil {
		return e.whyNoCall()
	}
	const remedy = " Answer an unknown name with JSON-RPC error -32602."
	x := *e.attempt.call
	if result, found := e.gate(x); found {
		return result
	}
	switch {
	case x.Failure != "":
		return e.failure(x)
	case x.Error.Exists():
		return verified(fmt.Sprintf("An unknown tool name drew %s.", describeReply(x)))
	case x.Result.Get("isError").True():
		return verified("An unknown tool name drew a result with isError.")
	case x.Result.Get("resultType").Text() == "input_required": // it may ask for a sign-in before it looks at the name
		return e.refusal(x)
	case x.Result.Exists():
		return risk(unknownToolAccepted, "An unknown tool name drew a result that is not marked as an error, so an agent may take a mistyped call for a success."+remedy)
	}
	// A plain 500 is the server's own answer, where other 5xx are a gateway's.
	if result, found := e.obstacle(x); found && x.Status != 500 {
		return result
	}
	return risk(unknownToolUnstructured, fmt.Sprintf("An unknown tool name drew %s, which clients take for a broken connection.", describeReply(x))+remedy)
}

func (e *evidence) whyNoCall() Result {
	switch {
	case e.seen.Confined:
		return unverified(callWithheld, "This kind of run calls no tool.")
	case e.list == nil && (e.noList.Reason == noToolsCapability || e.noList.Execution == Blocked):
		return e.noList
	case e.list == nil:
		return unverified(callWithheld, "No call was made, since the tool list was not read in full.")
	case e.attempt.tools.listing.Holds(wire.ReservedTool):
		return unverified(callWithheld, "No call was made, since the server has a tool of the reserved name.")
	}
	return unverified(callWithheld, "No call was made, since the probe never calls a tool with the user's headers or credentials.")
}
