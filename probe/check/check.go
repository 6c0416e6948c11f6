// Package check judges an observation. It is pure: no network, clock or storage,
// so that anyone can replay a recorded run and get the same results.
package check

import (
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// Report is all that one observation shows.
type Report struct {
	// Results has one entry for each check, in the order of checks.json.
	Results  []Result          `json:"checks"`
	Notes    []Note            `json:"notes"`
	Findings []hygiene.Finding `json:"hygiene_findings"`
	// Incompatible holds the first of IncompatibleCount.
	Incompatible      []compat.Finding `json:"compatibility_findings"`
	IncompatibleCount int              `json:"compatibility_finding_count"`
	Facts             Facts            `json:"facts"`
	// List is nil unless the tool list was read in full.
	List *toolset.List `json:"-"`
	// Shown is List, and is also there, with no tools, for a server without that capability.
	Shown *toolset.List `json:"-"`
	// Comparison is that of the baseline with Shown, or nil if none was made.
	Comparison *toolset.Comparison `json:"-"`
}

// Result returns the result of one check.
func (r Report) Result(id ID) Result {
	for _, result := range r.Results {
		if result.ID == id {
			return result
		}
	}
	return Result{}
}

// need is what a check cannot do without.
type need int

const (
	aList need = iota
	aServer
	aNetwork
)

var table = [...]struct {
	id    ID
	needs need
	judge func(*evidence) Result
}{
	{Reachability, aNetwork, reachability},
	{LatencyProfile, aServer, latencyProfile},
	{TransportType, aServer, transportType},
	{ProtocolRevision, aServer, protocolRevision},
	{DiscoveryHandshake, aServer, discoveryHandshake},
	{ToolsList, aList, toolsList},
	{ErrorTaxonomy, aServer, errorTaxonomy},
	{TLSCertificate, aNetwork, tlsCertificate},
	{RedirectPolicy, aNetwork, redirectPolicy},
	{AuthMetadata, aNetwork, authMetadata},
	{ToolDescriptionHygiene, aList, descriptionHygiene},
	{ToolsetFingerprint, aList, toolsetFingerprint},
	{SchemaFingerprint, aList, schemaFingerprint},
	{SurfaceFingerprint, aList, surfaceFingerprint},
	{ToolsetUnchanged, aList, toolsetUnchanged},
	{SchemaUnchanged, aList, schemaUnchanged},
	{SurfaceUnchanged, aList, surfaceUnchanged},
	{PromptsFingerprint, aList, promptsFingerprint},
	{PromptsUnchanged, aList, promptsUnchanged},
	{ClientCompatibility, aList, clientCompatibility},
}

// Run applies every check. The baseline is the approved tool list, or nil.
func Run(seen *observation.Observation, baseline *toolset.List) Report {
	e := gather(seen, baseline)
	e.compare()
	report := Report{Results: make([]Result, len(table)), Findings: append([]hygiene.Finding{}, e.findings...), List: e.list, Shown: e.shown, Comparison: e.comparison}
	for i, check := range table {
		switch {
		case check.needs > aList && e.medium == observation.File:
			report.Results[i] = unverified(notApplicable, "A saved file cannot show this.")
		case check.needs == aNetwork && e.medium == observation.Stdio:
			report.Results[i] = unverified(notApplicable, "A stdio server uses no network.")
		default:
			report.Results[i] = check.judge(e)
		}
		report.Results[i].ID = check.id
	}
	report.Incompatible, report.IncompatibleCount = append([]compat.Finding{}, e.refused.Findings...), e.refused.Count
	e.noteOddities()
	report.Notes, report.Facts = e.notes, e.facts()
	report.Facts.Availability = AvailabilityOf(report.Facts.Outcome, report.Results)
	return report
}
