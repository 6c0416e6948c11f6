package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mcplookout/lookout/internal/text"
)

// Kind says what a grade is about.
type Kind string

const (
	MCP  Kind = "mcp"
	X402 Kind = "x402"
)

// The identity signals, which weigh the same.
const (
	SignalNamespace = "namespace"
	SignalDomain    = "domain"
	SignalDocs      = "docs"
	SignalArtifact  = "artifact"
)

// The inputs that an observatory can have failed to look at, in whole or in part.
const (
	UnobservedAge      = "age"
	UnobservedTerms    = "terms"
	UnobservedInflow   = "inflow"
	UnobservedManifest = "manifest"
)

const (
	// NotRated is the grade below the floor.
	NotRated = "NR"
	// FloorDays and FloorSuccessful are the least evidence that earns a grade.
	FloorDays       = 7
	FloorSuccessful = 3
	// RecentProbes is how many probes reliability looks at.
	RecentProbes = 60
	// StabilityDays is how far back stability looks.
	StabilityDays = 90
	// PayeeCapDays is how long a changed payee caps a score, by the cap named PayeeCap.
	PayeeCapDays = 60
	PayeeCap     = "payee_changed"

	reliabilityDecay = 0.9
	highConfidence   = 31
)

// GradeEvidence is the input of grade-1.0.
type GradeEvidence struct {
	Model       string `json:"model"`
	Kind        Kind   `json:"kind"`
	ArchiveDays int    `json:"archive_days"`
	Successful  int    `json:"successful"`
	// Measures is nil in a result below the floor: anyone could compute the withheld score from it.
	*Measures
}

// Measures is the part of the evidence that a score is computed from.
type Measures struct {
	EverQualified bool `json:"ever_qualified"`
	// Recent has the outcome of each probe, newest first: Q qualified, R responded otherwise, S silent.
	Recent       string   `json:"recent"`
	SurvivalDays float64  `json:"survival_days"`
	AgeDays      *float64 `json:"age_days"`
	// SharedPlatform says that the age would be a platform's rather than the subject's.
	SharedPlatform      bool     `json:"shared_platform"`
	ChangeDays          int      `json:"change_days"`
	Identity            []string `json:"identity"`
	Gone                bool     `json:"gone"`
	PayeeChangedDaysAgo *float64 `json:"payee_changed_days_ago"`
	TermsValid          bool     `json:"terms_valid"`
	InflowUSDC          float64  `json:"inflow_usdc"`
	Payers              int      `json:"payers"`
	TopPayerShare       float64  `json:"top_payer_share"`
	WalletShared        bool     `json:"wallet_shared"`
	// Unobserved names the inputs that are missing or partial because the observatory did not look.
	Unobserved []string `json:"unobserved,omitempty"`
}

func unobservable() []string {
	return []string{UnobservedAge, UnobservedTerms, UnobservedInflow, UnobservedManifest}
}

func (m *Measures) lacks(input string) bool { return slices.Contains(m.Unobserved, input) }

// atBest returns the measures with all that is unobserved as good as it could be.
func (m Measures) atBest() *Measures {
	if m.lacks(UnobservedAge) && m.AgeDays == nil {
		m.AgeDays = new(math.Inf(1))
	}
	m.TermsValid = m.TermsValid || m.lacks(UnobservedTerms)
	if m.lacks(UnobservedInflow) {
		m.InflowUSDC, m.Payers, m.TopPayerShare = math.Inf(1), math.MaxInt32, 0
	}
	if m.lacks(UnobservedManifest) {
		// A manifest can give every signal but the domain.
		held := m.Identity
		m.Identity = slices.DeleteFunc(signals(), func(s string) bool { return s == SignalDomain && !slices.Contains(held, s) })
	}
	return &m
}

// atWorst returns the measures as if one payer had given all of an inflow that was scanned in part.
func (m Measures) atWorst() *Measures {
	if m.lacks(UnobservedInflow) {
		m.TopPayerShare = 1
		m.Unobserved = slices.DeleteFunc(slices.Clone(m.Unobserved), func(input string) bool { return input == UnobservedInflow })
	}
	return &m
}

// ClearsFloor reports whether there is enough evidence for a grade.
func (e GradeEvidence) ClearsFloor() bool {
	return e.ArchiveDays >= FloorDays && e.Successful >= FloorSuccessful
}

// GradeResult is the answer of grade-1.0. Below the floor it has Missing and no working.
type GradeResult struct {
	Model      string   `json:"model"`
	Kind       Kind     `json:"kind"`
	Grade      string   `json:"grade"`
	Score      *int     `json:"score"`
	Confidence string   `json:"confidence"`
	Missing    []string `json:"missing,omitempty"`
	// AtMost is set if the score would be higher with the unobserved inputs at their best.
	AtMost *int `json:"score_at_most,omitempty"`
	// AtLeast is set if the rest of a partial scan could show that a cut is due.
	AtLeast *int `json:"score_at_least,omitempty"`
	// Range is set where what was not observed could change the letter.
	Range      string        `json:"range,omitempty" jsonschema:"If set, give it in place of grade and score."`
	Uncapped   *int          `json:"score_before_caps,omitempty"`
	Components []Component   `json:"components,omitempty"`
	Caps       []Cap         `json:"caps,omitzero"`
	Evidence   GradeEvidence `json:"evidence"`
}

// Component is one line of a grade's working.
type Component struct {
	ID     string  `json:"id"`
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Weight float64 `json:"weight"`
	// Points is what the component adds to the score out of 1000.
	Points float64 `json:"points"`
	Basis  string  `json:"basis"`
}

// Label is the result in a few characters, as a badge or a list shows it.
func (r GradeResult) Label() string {
	if r.Score == nil {
		return r.Grade
	}
	return cmp.Or(r.Range, fmt.Sprintf("%s · %d", r.Grade, *r.Score))
}

// Grade applies grade-1.0. Evidence that clears the floor must have its Measures.
func Grade(e GradeEvidence) GradeResult {
	e.Model = GradeVersion
	result := GradeResult{Model: GradeVersion, Kind: e.Kind, Grade: NotRated, Confidence: confidence(e.Successful), Evidence: e}
	if !e.ClearsFloor() {
		result.Evidence.Measures = nil
		result.Missing = shortfall(e)
		return result
	}

	if e.Recent == "" {
		result.Missing = []string{"a probe that no correction excludes"}
		return result
	}

	measures := *e.Measures
	measures.Recent = measures.Recent[:min(len(measures.Recent), RecentProbes)]
	measures.Identity = slices.DeleteFunc(signals(), func(s string) bool { return !slices.Contains(e.Identity, s) })
	measures.Unobserved = nil
	for _, input := range unobservable() {
		if e.lacks(input) {
			measures.Unobserved = append(measures.Unobserved, input)
		}
	}
	result.Evidence.Measures = &measures

	total, best, worst := 0.0, 0.0, 0.0
	for _, rule := range componentRules() {
		percent := rule.percent(e.Kind)
		if percent == 0 {
			continue
		}
		value, basis := rule.measure(&measures)
		points := float64(percent) * value / 10
		total += points
		bestValue, _ := rule.measure(measures.atBest())
		best += float64(percent) * bestValue / 10
		worstValue, _ := rule.measure(measures.atWorst())
		worst += float64(percent) * worstValue / 10
		result.Components = append(result.Components, Component{
			ID: rule.ID, Name: rule.Name, Value: shown(value), Weight: float64(percent) / 100, Points: shown(points), Basis: basis,
		})
	}

	score, most := roundHalfUp(total), roundHalfUp(best)
	result.Uncapped = new(score)
	result.Caps = []Cap{}
	for _, rule := range capRules() {
		if rule.applies(result.Evidence) {
			result.Caps = append(result.Caps, rule.Cap)
			score, most = min(score, rule.Limit), min(most, rule.Limit)
		}
	}
	result.Score, result.Grade = &score, Letter(score)
	if most > score {
		result.AtMost = &most
	}
	least := min(roundHalfUp(worst), score)
	if least < score {
		result.AtLeast = &least
	}
	if Letter(least) != Letter(most) {
		result.Range = fmt.Sprintf("%s–%s · %d–%d", Letter(least), Letter(most), least, most)
	}
	return result
}

func shortfall(e GradeEvidence) []string {
	var missing []string
	if e.ArchiveDays < FloorDays {
		missing = append(missing, text.Count(FloorDays-e.ArchiveDays, "more archive day"))
	}
	if e.Successful < FloorSuccessful {
		missing = append(missing, text.Count(FloorSuccessful-e.Successful, "more successful observation"))
	}
	return missing
}

func confidence(successful int) string {
	switch {
	case successful < FloorSuccessful:
		return "low"
	case successful < highConfidence:
		return "medium"
	}
	return "high"
}

// Letter is the grade of a score from 0 to 1000.
func Letter(score int) string {
	all := bands()
	return all[slices.IndexFunc(all, func(b Band) bool { return score >= b.From })].Grade
}

func signals() []string { return []string{SignalNamespace, SignalDomain, SignalDocs, SignalArtifact} }
