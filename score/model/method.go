package model

import (
	"fmt"
	"strings"
)

// Method describes both models for readers. Its weights, caps, bands and states are the very
// tables that Grade and Trust compute from.
type Method struct {
	Grade GradeMethod `json:"grade"`
	Trust TrustMethod `json:"trust"`
	// Attribution says whose the models are, and Caveats what a score is not.
	Attribution string   `json:"attribution"`
	Caveats     []string `json:"caveats"`
	NotModelled []string `json:"not_modelled"`
	// Appeal lists what a request for a correction must contain.
	Appeal []string `json:"appeal"`
}

// GradeMethod describes grade-1.0.
type GradeMethod struct {
	Version    string          `json:"version"`
	Follows    string          `json:"follows"`
	Rules      []Rule          `json:"rules"`
	Components []ComponentRule `json:"components"`
	Caps       []Cap           `json:"caps"`
	Bands      []Band          `json:"bands"`
}

// TrustMethod describes trust-m1.
type TrustMethod struct {
	Version    string          `json:"version"`
	Follows    string          `json:"follows"`
	Rules      []Rule          `json:"rules"`
	Dimensions []DimensionRule `json:"dimensions"`
	States     []LivenessState `json:"liveness_states"`
}

// Rule is one statement of a method.
type Rule struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Text string `json:"text"`
	// Ours names the part that the published model leaves open and Lookout chose, if any.
	Ours string `json:"ours,omitempty"`
}

// ComponentRule is a component of a grade, with its weight for each kind of subject.
type ComponentRule struct {
	Rule
	PercentX402 int `json:"percent_x402"`
	PercentMCP  int `json:"percent_mcp"`
	measure     func(*Measures) (value float64, basis string)
}

func (r ComponentRule) percent(kind Kind) int {
	if kind == X402 {
		return r.PercentX402
	}
	return r.PercentMCP
}

// Cap is an observation that bounds a score, whatever the components add up to.
type Cap struct {
	ID    string `json:"id"`
	Limit int    `json:"limit"`
	Text  string `json:"text"`
	Ours  string `json:"ours,omitempty"`
}

type capRule struct {
	Cap
	applies func(GradeEvidence) bool
}

// Band is a grade with the least score that earns it.
type Band struct {
	Grade string `json:"grade"`
	From  int    `json:"from"`
}

// DimensionRule is a dimension of a trust score.
type DimensionRule struct {
	Rule
	Percent int `json:"percent"`
	measure func(TrustEvidence) (value *float64, basis string)
}

// LivenessState is a repository's state with its value.
type LivenessState struct {
	State   Liveness `json:"state"`
	Value   int      `json:"value"`
	Meaning string   `json:"meaning"`
}

const wholeCurve = "the whole curve"

func componentRules() []ComponentRule {
	return []ComponentRule{
		{Rule{"reliability", "Reliability",
			"The share of probes that got a working answer, each weighing 0.9 of the next newer one, over the latest 60.",
			"the window of 60 probes"}, 30, 40, reliability},
		{Rule{"tenure", "Tenure",
			"The mean of L(days between the first and the latest successful observation) and L(age), with L(d) = 100 · min(1, ln(1+d) / ln 366). " +
				"A listing's age is that of its registry entry, a host's that of its domain's registration. L(age) is 0 if the age is unknown or the host is on a shared platform. " +
				"A domain that the observatory has failed to look up is taken to be as old as it has been seen to respond.",
			wholeCurve}, 20, 25, tenure},
		{Rule{"financial", "Financial",
			"30 for valid terms. Observed inflow adds 30 · min(1, log10(1+USDC) / 3) + 25 · min(1, ln(1+payers) / ln 51) + 15 · (1 − the largest payer's share), " +
				"of which only 30% counts if there are fewer than 3 payers, one gave more than 80%, or another host declares the same wallet. " +
				"The first two cuts take a scan of all 30 days. With less, a whole scan may raise or lower the score, and the answer also gives the most that it could be.",
			wholeCurve}, 20, 0, financial},
		{Rule{"stability", "Stability",
			"100, less 10 for each of the last 90 days on which the listing, the terms or the tool surface changed, down to 0.",
			wholeCurve}, 15, 20, stability},
		{Rule{"identity", "Identity",
			"25 for each of four signals. namespace: it matches the endpoint's domain or the repository's owner, or a host's manifest lists its resource. " +
				"domain: one of its own, with valid TLS. docs: it declares a website or a repository. artifact: OAuth metadata or an x402 manifest that was fetched and is well formed. A claim earns nothing.",
			"the four signals"}, 15, 15, identity},
	}
}

func capRules() []capRule {
	silent := func(probes int) func(GradeEvidence) bool {
		return func(e GradeEvidence) bool { return strings.HasPrefix(e.Recent, strings.Repeat("S", probes)) }
	}
	return []capRule{
		{Cap{"silent_7", 399, "The 7 latest probes drew no response.", ""}, silent(7)},
		{Cap{"silent_3", 399, "The 3 latest probes drew no response.", ""}, silent(3)},
		{Cap{"gone", 399, "It left its catalogue: it was deleted, or absent from two complete sweeps.", "the two sweeps"},
			func(e GradeEvidence) bool { return e.Gone }},
		{Cap{"not_answering", 399, "Neither of this MCP server's 2 latest probes got a working answer.", "the two probes"},
			func(e GradeEvidence) bool {
				return e.Kind == MCP && len(e.Recent) >= 2 && !strings.Contains(e.Recent[:2], "Q")
			}},
		{Cap{"never_qualified", 549, "No probe has ever got a working answer.", ""},
			func(e GradeEvidence) bool { return !e.EverQualified }},
		{Cap{PayeeCap, 549, "The payee changed within the last 60 days.", ""},
			func(e GradeEvidence) bool {
				return e.PayeeChangedDaysAgo != nil && *e.PayeeChangedDaysAgo < PayeeCapDays
			}},
	}
}

func bands() []Band { return []Band{{"A", 850}, {"B", 700}, {"C", 550}, {"D", 400}, {"E", 0}} }

func dimensionRules() []DimensionRule {
	return []DimensionRule{
		{Rule{DimensionLiveness, "Liveness", "The value of the repository's latest state.",
			"the 180 and 365 days, and the two days before a repository counts as deleted"}, 30, liveness},
		{Rule{DimensionMaintenance, "Maintenance",
			"Unknown with fewer than 2 dated tool lists. 50 if the schemas never drifted, else 50 + 50 · max(0, 1 − days since the last drift / 180).",
			"the curve after a drift"}, 20, maintenance},
		{Rule{DimensionAdoption, "Adoption",
			"The package's percentile by dependents, among the listings that have any.", wholeCurve}, 20, adoption},
		{Rule{DimensionCurrency, "Spec currency",
			"100 at or after the median protocol revision of the observed servers. Before it, still 100 unless that revision's share fell over 30 days; then 25 less for each revision behind.",
			"the 30 days and the step of 25"}, 15, currency},
		{Rule{DimensionDependencies, "Dependency health",
			"100 · (1 − the share that are dormant or dead), among the direct dependencies whose state is known.", ""}, 15, dependencyHealth},
	}
}

func livenessStates() []LivenessState {
	return []LivenessState{
		{Alive, 100, "pushed to within 180 days"},
		{Dormant, 40, "last pushed to 181 to 365 days ago"},
		{Abandoned, 15, "not pushed to for over 365 days"},
		{Archived, 5, "marked read-only by its owner"},
		{Deleted, 0, "not found on two separate days, as a private one would not be either"},
	}
}

// Describe returns the method of both models.
func Describe() Method {
	var caps []Cap
	for _, rule := range capRules() {
		caps = append(caps, rule.Cap)
	}
	return Method{
		Grade: GradeMethod{GradeVersion, "MCP Scores' Model 1.0", gradeRules(), componentRules(), caps, bands()},
		Trust: TrustMethod{TrustVersion, "lastseen's m1", trustRules(), dimensionRules(), livenessStates()},
		Attribution: "The weights, floors and caps are those that MCP Scores and lastseen publish. What they leave unpublished is Lookout's own and marked so, " +
			"which is why these numbers can differ from theirs. Lookout is not affiliated with either.",
		Caveats: []string{
			"A score is not a probability, an audit, an endorsement or advice.",
			"Having no record does not mean unsafe.",
			"Lookout never pays, so it cannot vouch for what a payment buys.",
			"Nothing can buy, hasten or hide a rating.",
		},
		NotModelled: []string{
			"Whether a paid request is delivered.",
			"Where payers' funds came from, how long comparable listings last, and how earlier grades fared. They are shown, and change no score.",
		},
		Appeal: []string{"the listing", "the statement to be recorded", "the evidence for it", "an address for the reply"},
	}
}

func gradeRules() []Rule {
	return []Rule{
		{"qualifying", "Q, a working answer", "An MCP server completed the handshake or sent an auth challenge (reachable, not inventoried). An x402 resource answered 2xx, 3xx or 402.",
			"that an auth challenge counts"},
		{"responding", "R, responding", "Any other HTTP response.", ""},
		{"silent", "S, silent", "No HTTP response.", ""},
		{"successful", "Successful observation", "A probe that is Q or R.", "the definition"},
		{"uncounted", "Not counted", "A run during our own outage, a run that a correction excludes (it still counts toward the floor, but with every run excluded there is no grade), and a 400 or 422 to our empty POST where the listing declares input. " +
			"While a maintainer has opted out there are no probes, and none is missed.", "the 400 and 422"},
		{"cycle", "An x402 host", "It gets one letter a cycle: Q if at least half of its probed resources gave a working answer, S if none responded, else R.", "the whole rule"},
		{"endpoint", "An MCP listing", "It is graded by the probes of its first endpoint that is answering, or else of its first.", "the whole rule"},
		{"floor", "Floor", fmt.Sprintf("With fewer than %d archive days (UTC days with a probe) or %d successful observations the grade is NR, and only what is missing is shown.", FloorDays, FloorSuccessful), ""},
		{"confidence", "Confidence", "A label that changes no score: low for up to 2 successful observations, medium for 3 to 30, high for more.", ""},
		{"score", "Score", "10 times the weighted sum of the unrounded components, rounded with halves up, then held to the lowest cap that applies.", ""},
	}
}

func trustRules() []Rule {
	return []Rule{
		{"score", "Score", "The weighted mean of the known dimensions, rounded. An unknown dimension is left out, never given a default.", ""},
		{"floor", "Floor", "It takes liveness and one more dimension. Otherwise the status is insufficient_data and there is no number.", ""},
		{"depth", "Depth", "The number of known dimensions, always shown with the score. Below 3 the score is provisional.", ""},
		{"resolution", "Entity resolution", "A listing is joined to a GitHub repository by the address it declares (exact), by that address in another letter case (case-fold), " +
			"or by reading io.github.owner/name as owner/name (prefix-strip).", ""},
		{"ownership", "Ownership", "Of the listings that resolve to one repository, only its owner's are scored, one for each subfolder. Naming someone else's repository or package earns nothing.",
			"what counts as proof of ownership"},
		{"coverage", "Coverage", "The listings that have a score, over all registry listings, recorded daily.", ""},
	}
}
