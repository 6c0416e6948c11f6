package check

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

func clientCompatibility(e *evidence) Result {
	if e.list == nil {
		return e.withoutList()
	}
	e.refused = compat.Scan(e.asClientsSeeIt())
	gaps := slices.DeleteFunc(e.list.Unread(), func(gap toolset.Gap) bool { return gap.Part != toolset.Tools })
	switch {
	case e.refused.Count > 0:
		return risk(clientRefuses, describeRefusals(e.refused))
	case e.refused.Partial:
		return unverified(patternLimit, fmt.Sprintf("Some patterns were not compiled: Lookout reads %d bytes of one, and %d of all. No rule matched in the rest.", compat.MaxPattern, compat.MaxPatterns))
	case len(gaps) > 0:
		return unverified(partlyRead, describeGaps(gaps)+" No rule matched in the rest.")
	case slices.Equal(e.list.Handshakes(), []toolset.Handshake{toolset.Modern}): // a refusal would have been a finding
		return unverified(partlyRead, "initialize got no clear answer, so whether older clients can connect is unknown. No rule matched in the rest.")
	}
	return verified("No major client or model API is known to refuse it.")
}

// describeRefusals gives the worst finding in full, since some outputs show only the message.
func describeRefusals(refused compat.Report) string {
	worst := refused.Findings[0]
	place := safePath(worst.Path)
	if worst.Tool != "" {
		place = "In " + safeName("", worst.Tool) + ", " + place
	}
	message := fmt.Sprintf("%s %s. %s %s", place, worst.Problem, worst.Consequence(), worst.Fix)
	if refused.Count > 1 {
		message = fmt.Sprintf("%s. The first: %s", count(refused.Count, "finding"), message)
	}
	return message
}

func (e *evidence) asClientsSeeIt() compat.Server {
	server := compat.Server{List: e.list, Stdio: e.medium == observation.Stdio}
	if e.medium == observation.File {
		for _, page := range savedPages(e.seen.Bodies[e.seen.Exchanges[0].Body]) {
			if page.Get("resultType").Exists() {
				server.Modern.Pages = append(server.Modern.Pages, page)
			} else {
				server.Legacy.Pages = append(server.Legacy.Pages, page)
			}
		}
		return server
	}
	// The run's own attempt comes last, so that it is the one that counts under its handshake.
	for _, a := range slices.Concat(e.attempts, e.supplements, []*attempt{e.attempt}) {
		switch {
		case !a.tools.complete():
		case a.modern():
			server.Modern = a.replies()
		default:
			server.Legacy = a.replies()
		}
	}
	return server
}

func (a *attempt) replies() compat.Replies {
	last := a.tools.lastPage()
	replies := compat.Replies{Handshake: a.handshake.Result}
	replies.StuckOnEmptyCursor = a.tools.listing.EndedOnEmptyCursor && a.tools.listing.Cursor.Kind() == canon.String &&
		(!last.succeeded() || last.Result.Get("nextCursor").Present())
	for _, page := range a.tools.pages {
		if page.succeeded() {
			replies.Pages = append(replies.Pages, page.Result)
		}
	}
	return replies
}

// savedPages gives the replies to tools/list in a file, unless they have only the tools.
func savedPages(saved []byte) (pages []canon.Value) {
	if !bytes.Contains(saved, []byte(`"nextCursor"`)) && !bytes.Contains(saved, []byte(`"resultType"`)) {
		return nil
	}
	for _, text := range toolset.Pages(saved) {
		page, _ := canon.Parse(text) // it has parsed before
		pages = append(pages, page)
	}
	return pages
}
