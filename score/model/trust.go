package model

import (
	"fmt"

	"github.com/mcplookout/lookout/internal/text"
)

// Liveness is the state of a repository.
type Liveness string

const (
	Alive     Liveness = "alive"
	Dormant   Liveness = "dormant"
	Abandoned Liveness = "abandoned"
	Archived  Liveness = "archived"
	Deleted   Liveness = "deleted"
)

// The ids of trust-m1's dimensions.
const (
	DimensionLiveness     = "liveness"
	DimensionMaintenance  = "maintenance"
	DimensionAdoption     = "adoption"
	DimensionCurrency     = "spec_currency"
	DimensionDependencies = "dependency_health"
)

// The statuses of a TrustResult.
const (
	Scored           = "scored"
	InsufficientData = "insufficient_data"
)

const (
	// DeclineDays is the period over which a revision's share is compared.
	DeclineDays = 30

	aliveDays        = 180
	dormantDays      = 365
	driftFadeDays    = 180
	leastDepth       = 2
	establishedDepth = 3
)

// LivenessAfter is the state of a repository that exists, is not archived, and has been idle so long.
func LivenessAfter(idleDays float64) Liveness {
	switch {
	case idleDays <= aliveDays:
		return Alive
	case idleDays <= dormantDays:
		return Dormant
	}
	return Abandoned
}

// TrustEvidence is the input of trust-m1. What is nil is unknown.
type TrustEvidence struct {
	Model     string    `json:"model"`
	Liveness  *Liveness `json:"liveness"`
	ToolLists int       `json:"tool_lists"`
	// DaysSinceDrift is nil if the schemas never drifted.
	DaysSinceDrift        *float64 `json:"days_since_drift"`
	AdoptionPercentile    *float64 `json:"adoption_percentile"`
	RevisionsBehindMedian *int     `json:"revisions_behind_median"`
	RevisionDeclining     bool     `json:"revision_declining"`
	DependenciesKnown     int      `json:"dependencies_known"`
	DependenciesDead      int      `json:"dependencies_dead"`
}

// TrustResult is the answer of trust-m1.
type TrustResult struct {
	Model       string `json:"model"`
	Status      string `json:"status"`
	Score       *int   `json:"score"`
	Depth       int    `json:"depth"`
	Provisional bool   `json:"provisional"`
	// Label is the score with its depth. The number is never shown without it.
	Label      string        `json:"label"`
	Missing    []string      `json:"missing,omitempty"`
	Dimensions []Dimension   `json:"dimensions"`
	Evidence   TrustEvidence `json:"evidence"`
}

// Dimension is one line of a trust score's working.
type Dimension struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Known bool   `json:"known"`
	// Value and EffectiveWeight are nil when the dimension is unknown, and for every dimension when
	// the data is insufficient, where a lone value would be read as the score.
	Value           *float64 `json:"value"`
	Weight          float64  `json:"weight"`
	EffectiveWeight *float64 `json:"effective_weight"`
	Basis           string   `json:"basis"`
}

// TrustLabel writes a trust score the one way it may be shown: with its depth.
func TrustLabel(score, depth int) string {
	return fmt.Sprintf("%d · depth %d/%d", score, depth, len(dimensionRules()))
}

// Provisional reports whether a score rests on too few dimensions to be taken as settled.
func Provisional(depth int) bool { return depth < establishedDepth }

// Trust applies trust-m1.
func Trust(e TrustEvidence) TrustResult {
	e.Model = TrustVersion
	result := TrustResult{Model: TrustVersion, Status: InsufficientData, Label: "insufficient data", Evidence: e}
	rules := dimensionRules()
	values := make([]*float64, len(rules))
	weighted, knownPercent := 0.0, 0.0
	for i, rule := range rules {
		value, basis := rule.measure(e)
		values[i] = value
		result.Dimensions = append(result.Dimensions, Dimension{
			ID: rule.ID, Name: rule.Name, Known: value != nil, Weight: float64(rule.Percent) / 100, Basis: basis,
		})
		if value != nil {
			result.Depth++
			weighted += float64(rule.Percent) * *value
			knownPercent += float64(rule.Percent)
		}
	}

	others := result.Depth
	if e.Liveness == nil {
		result.Missing = append(result.Missing, "the repository's state")
	} else {
		others--
	}
	if others < leastDepth-1 {
		result.Missing = append(result.Missing, "one dimension besides liveness")
	}
	if result.Missing != nil {
		return result
	}

	for i, value := range values {
		if value != nil {
			result.Dimensions[i].Value = new(shown(*value))
			result.Dimensions[i].EffectiveWeight = new(float64(roundHalfUp(10000*float64(rules[i].Percent)/knownPercent)) / 10000)
		}
	}
	score := roundHalfUp(weighted / knownPercent)
	result.Status, result.Score = Scored, &score
	result.Provisional, result.Label = Provisional(result.Depth), TrustLabel(score, result.Depth)
	return result
}

func liveness(e TrustEvidence) (*float64, string) {
	for _, state := range livenessStates() {
		if e.Liveness != nil && state.State == *e.Liveness {
			return new(float64(state.Value)), fmt.Sprintf("the repository is %s: %s", state.State, state.Meaning)
		}
	}
	return nil, "the repository's state is unknown"
}

func maintenance(e TrustEvidence) (*float64, string) {
	switch {
	case e.ToolLists < 2:
		return nil, "fewer than 2 dated tool lists"
	case e.DaysSinceDrift == nil:
		return new(50.0), "the schemas never drifted over " + text.Count(e.ToolLists, "tool list")
	}
	return new(50 + 50*max(0, 1-*e.DaysSinceDrift/driftFadeDays)), "the schemas last drifted " + text.Count(shown(*e.DaysSinceDrift), "day") + " ago"
}

func adoption(e TrustEvidence) (*float64, string) {
	if e.AdoptionPercentile == nil {
		return nil, "no dependents on record"
	}
	return e.AdoptionPercentile, "its package's percentile by dependents"
}

func currency(e TrustEvidence) (*float64, string) {
	switch {
	case e.RevisionsBehindMedian == nil:
		return nil, "no protocol revision to compare"
	case *e.RevisionsBehindMedian <= 0:
		return new(100.0), "at or after the median revision"
	}
	behind := text.Count(*e.RevisionsBehindMedian, "revision") + " behind the median"
	if !e.RevisionDeclining {
		return new(100.0), behind + ", on one whose share was not seen to fall"
	}
	return new(max(0, 100-25*float64(*e.RevisionsBehindMedian))), behind + ", on one whose share is falling"
}

func dependencyHealth(e TrustEvidence) (*float64, string) {
	if e.DependenciesKnown == 0 {
		return nil, "no direct dependency of known state"
	}
	return new(100 * (1 - float64(e.DependenciesDead)/float64(e.DependenciesKnown))),
		fmt.Sprintf("dormant or dead: %d of the %d direct dependencies of known state", e.DependenciesDead, e.DependenciesKnown)
}
