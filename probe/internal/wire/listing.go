package wire

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/observation"
)

// Progress is where a Listing stands.
type Progress int

// The states of a Listing.
const (
	WantsPage Progress = iota
	Complete
	Looping   // a cursor came twice
	Malformed // a page has no tools array
)

// Listing joins the pages of a list.
type Listing struct {
	Progress Progress
	Items    []canon.Value
	// Pages counts the pages that were kept.
	Pages int
	// Cursor asks for the next page. It is missing before the first.
	Cursor canon.Value
	// EndedOnEmptyCursor says that the server wrote "" to mean "finished".
	EndedOnEmptyCursor bool
	// OddCursor says that a cursor was not a string.
	OddCursor bool

	step    observation.Step
	cursors []string
	ends    []int // len(Items) after each page
}

// NewListing begins the list that a step reads.
func NewListing(step observation.Step) Listing { return Listing{step: step} }

// Add takes the result of the request that Cursor called for.
func (l *Listing) Add(result canon.Value) {
	tools, next := result.Get(lists[l.step].key), result.Get("nextCursor")
	switch {
	case l.mayBeAbsent() && result.Kind() == canon.Object && !tools.Present() && !next.Present() && !result.Get("isError").True():
		l.Progress = Complete
		return
	case l.atEmptyCursor() && (len(tools.Items()) == 0 && (!next.Present() || isEmpty(next)) || l.repeats(tools.Items())):
		l.Progress, l.EndedOnEmptyCursor = Complete, true
		return
	case tools.Kind() != canon.Array:
		l.Progress = Malformed
		return
	case slices.Contains(l.cursors, next.Raw()):
		l.Progress = Looping
		if l.repeats(tools.Items()) {
			return
		}
	case !next.Present() || next.Raw() == "false":
		l.Progress = Complete
	}
	l.Items = append(l.Items, tools.Items()...)
	l.Pages++
	l.ends = append(l.ends, len(l.Items))
	l.Cursor = next
	l.OddCursor = l.OddCursor || next.Present() && next.Kind() != canon.String
	if next.Present() {
		l.cursors = append(l.cursors, next.Raw())
	}
}

// Reject takes a reply that was no result. A server that calls the empty cursor
// invalid meant "finished" by it; any other refusal leaves the list incomplete.
func (l *Listing) Reject(status int, answer Answer) {
	if l.atEmptyCursor() && (status == 400 || status < 300 && answer.Error.Exists()) {
		l.Progress, l.EndedOnEmptyCursor = Complete, true
	} else if l.mayBeAbsent() && answer.LacksMethod() {
		l.Progress = Complete
	}
}

// mayBeAbsent is for prompts and templates, which servers often declare and do not have. No client
// is shown any then.
func (l *Listing) mayBeAbsent() bool { return l.step != observation.List && l.Pages == 0 }

// Holds reports whether a tool has this name.
func (l *Listing) Holds(name string) bool {
	return slices.ContainsFunc(l.Items, func(tool canon.Value) bool { return tool.Get("name").Text() == name })
}

func (l *Listing) atEmptyCursor() bool { return isEmpty(l.Cursor) }

func isEmpty(cursor canon.Value) bool { return cursor.Raw() == `""` || cursor.Raw() == "0" }

// repeats compares by name, since a server may shuffle a page between calls.
func (l *Listing) repeats(page []canon.Value) bool {
	start, names := 0, sortedNames(page)
	for _, end := range l.ends {
		if end-start == len(page) && slices.Equal(sortedNames(l.Items[start:end]), names) {
			return true
		}
		start = end
	}
	return false
}

func sortedNames(tools []canon.Value) []string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Get("name").Text()
	}
	slices.Sort(names)
	return names
}
