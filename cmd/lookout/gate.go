package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/toolset"
)

// gateRelease adds what --fail-on breaking needs beyond a comparison: the tools that clients now refuse.
// It reports whether the later list says nothing of something that callers may depend on.
func gateRelease(c *toolset.Comparison, before, after *toolset.List, stdio bool) (unseen bool) {
	c.Changes = append(c.Changes, compat.Regressions(before, after, stdio)...)
	slices.SortStableFunc(c.Changes, func(a, b toolset.Change) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), strings.Compare(a.Tool, b.Tool))
	})
	return slices.ContainsFunc(c.Gaps, func(gap toolset.Gap) bool {
		return gap.Reason == toolset.NotRecorded && len(before.Entries(gap.Part)) > 0
	})
}
