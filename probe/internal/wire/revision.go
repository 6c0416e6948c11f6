// Package wire reads what MCP servers send. The probe uses it to decide what to
// ask next and the checks use it to judge, so the two cannot read a reply differently.
package wire

import (
	"slices"
	"time"
)

// The two revisions that the probe offers first.
const (
	Modern       = "2026-07-28"
	LatestLegacy = "2025-11-25"
)

// ReservedTool is the only tool name that is ever called.
const ReservedTool = "__lookout_probe_no_such_tool__"

// MetaPrefix starts the keys that 2026-07-28 puts in _meta.
const MetaPrefix = "io.modelcontextprotocol/"

// LegacyRevisions are those that use the initialize handshake, newest first.
func LegacyRevisions() []string {
	return []string{LatestLegacy, "2025-06-18", "2025-03-26", "2024-11-05"}
}

// IsKnown reports whether revision is one of the five published ones.
func IsKnown(revision string) bool {
	return revision == Modern || slices.Contains(LegacyRevisions(), revision)
}

// IsDate reports whether revision has the form of one.
func IsDate(revision string) bool {
	_, err := time.Parse(time.DateOnly, revision)
	return err == nil
}

// Advertised returns the revisions that a discover result, or an error about
// the revision, says the server speaks.
func (a Answer) Advertised() []string {
	data := a.Error.Get("data")
	return slices.Concat(a.Result.Get("supportedVersions").Strings(), data.Get("supported").Strings(), data.Get("supportedVersions").Strings())
}

// OffersModern reports whether a is a discover result that lists 2026-07-28.
func (a Answer) OffersModern() bool {
	return slices.Contains(a.Result.Get("supportedVersions").Strings(), Modern)
}
