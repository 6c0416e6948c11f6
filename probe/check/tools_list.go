package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/message"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

func toolsList(e *evidence) Result {
	if e.list == nil {
		return e.noList
	}
	defects, oddities := e.inspectList()
	e.noteIssues(oddities, "")
	switch tools := count(e.list.Len(), "tool"); {
	case len(defects) > 0:
		return failed(toolDefects, fmt.Sprintf("The list of %s has %s: %s. Clients that validate it refuse the whole list for one.",
			tools, count(len(defects), "defect"), enumerate(defects, 10, "; ", describeIssue)))
	case deviates(oddities):
		return verified("The whole list was read: " + tools + ". It departs from the protocol's schema only as the notes say.")
	default:
		return verified("The whole list was read and is valid: " + tools + ".")
	}
}

// inspectList holds the tools and their pages to the schema of the revision that was spoken.
func (e *evidence) inspectList() (defects, oddities []toolset.Issue) {
	if e.attempt == nil {
		return e.list.Inspect()
	}
	found := issues{revision: e.attempt.revision()}
	found.defects, found.oddities = e.list.InspectUnder(found.revision)
	for _, page := range e.attempt.tools.pages {
		if page.succeeded() && page.Result.Kind() == canon.Object {
			message.Page(page.Result, found.add)
		}
	}
	return found.defects, found.oddities
}

// issues sorts faults by what they mean under one revision.
type issues struct {
	revision          string
	defects, oddities []toolset.Issue
}

func (found *issues) add(fault message.Fault) {
	const most = 10_000
	fault, defect := fault.Under(found.revision)
	into := &found.oddities
	if defect {
		into = &found.defects
	}
	if len(*into) < most {
		*into = append(*into, toolset.Issue{Kind: fault.Kind, Path: fault.Path, Message: fault.Message})
	}
}

// deviates reports whether any oddity breaks the schema, in a way that a major client gets past.
func deviates(oddities []toolset.Issue) bool {
	return slices.ContainsFunc(oddities, func(issue toolset.Issue) bool { return message.IsTolerated(issue.Kind) })
}

// noteIssues gives one note for each kind of oddity. Its sentence begins with lead.
func (e *evidence) noteIssues(oddities []toolset.Issue, lead string) {
	total := map[string]int{}
	for _, issue := range oddities {
		total[issue.Kind]++
	}
	for _, issue := range oddities {
		id := issue.Kind
		if lead != "" {
			id = "handshake_" + id
		}
		if n := total[issue.Kind]; n == 1 {
			e.note(id, lead+describeIssue(issue)+".")
		} else if n > 1 {
			e.note(id, fmt.Sprintf("%s%s (and %d more like it).", lead, describeIssue(issue), n-1))
		}
		delete(total, issue.Kind)
	}
}

// readList joins the pages of the best attempt. Hygiene reads even a part of a list.
func (e *evidence) readList() {
	a := e.attempt
	if a == nil {
		e.noList = e.withoutHandshake()
		return
	}
	list, err := toolset.Unmarshal(e.savedForm())
	if e.findings = hygiene.Scan(list, e.leftOut()...); err == nil && e.showsAll(a) {
		e.shown = list
	}
	switch {
	case !a.tools.complete() || !a.handshake.DeclaresTools() && len(a.tools.listing.Items) == 0:
		e.noList = e.explainNoList(a)
	case err != nil: // each page has parsed, so only their sum can be at fault
		e.noList = beyondLimit(err)
	default:
		e.list = list
	}
}

// beyondLimit is for an error that matches toolset.ErrTooLarge.
func beyondLimit(err error) Result {
	budget := suite.Defined().Budget
	if _, ofJSON := errors.AsType[*canon.Error](err); ofJSON {
		return unverified(Reason(observation.TooDeep), fmt.Sprintf("The list has more nesting or JSON values than Lookout reads (%d levels, %d values).", budget.Depth, budget.Values))
	}
	return unverified(Reason(observation.TooManyTools), fmt.Sprintf("The list has more tools than Lookout reads (%d).", budget.Tools))
}

func (e *evidence) explainNoList(a *attempt) Result {
	last := e.talk[len(e.talk)-1]
	if len(a.tools.pages) > 0 {
		last = a.tools.lastPage()
	}
	if result, found := e.gate(last); found {
		return result
	}
	switch {
	case !a.handshake.DeclaresTools() && len(a.tools.listing.Items) == 0 && last.Failure == "" &&
		last.Match != wire.NoMatch && (!last.faltered() || last.Code() == wire.MethodNotFound):
		return unverified(noToolsCapability, "The server declares no tools capability and lists no tools.")
	case last.Failure != "":
	case a.tools.listing.Progress == wire.Looping:
		return unverified(cursorLoop, "The server gave the same cursor twice, so the list has no end. Leave nextCursor out on the last page.")
	case a.tools.listing.Progress == wire.Malformed && last.Result.Get("isError").True():
		return unverified(requestRefused, "The server answered tools/list with a result that is marked as an error.")
	case a.tools.listing.Progress == wire.Malformed:
		return failed(listMalformed, fmt.Sprintf("On page %d, %s. With no tools, send an empty array.", a.tools.listing.Pages+1, wrongKind("result.tools", last.Result.Get("tools"), canon.Array)))
	case last.Step == observation.List && last.Status < 300 && last.Has(observation.InvalidJSON):
		return failed(listMalformed, "The answer to tools/list is not valid JSON. Look for NaN, Infinity or an unescaped line break.")
	}
	return e.refusal(last)
}

func (e *evidence) readFile(saved []byte) {
	list, err := toolset.Parse(saved)
	switch {
	case errors.Is(err, toolset.ErrTooLarge):
		e.noList = beyondLimit(err)
	case err != nil:
		e.noList = failed(listMalformed, "The file holds no tool list: "+strings.TrimSuffix(text.Line(err.Error(), 300), ".")+".")
	case !list.Complete():
		e.noList = unverified(listIncomplete, "The saved list ends with a nextCursor, so it has further pages. Save all of them.")
	default:
		e.list, e.shown = list, list
	}
	e.findings = hygiene.Scan(list)
}

func (e *evidence) withoutList() Result {
	return unverified(noCompleteList, "There is no complete tool list ("+string(e.noList.Reason)+").")
}
