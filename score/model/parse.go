package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/jsonc"
)

// Evidence is what a file held: the evidence of one model or of both.
type Evidence struct {
	Grade *GradeEvidence
	Trust *TrustEvidence
}

// ParseEvidence reads one model's evidence, a result that carries it under "evidence", or a whole
// answer of get_score. It reports every faulty field at once.
func ParseEvidence(text []byte) (Evidence, error) {
	tree, err := jsonc.Parse(bytes.Clone(text))
	if err != nil {
		return Evidence{}, fmt.Errorf("not JSON: %w", err)
	}
	if tree.Value == nil {
		return Evidence{}, errors.New("the file is empty; it should hold the \"evidence\" object of a score")
	}
	tree.Standardize()
	top := fieldsOf(tree.Pack())
	if top == nil {
		return Evidence{}, errors.New("expected one JSON object: the \"evidence\" of a score, or an answer that holds it")
	}

	objects := []map[string]json.RawMessage{top}
	if inner := fieldsOf(top["evidence"]); inner != nil {
		objects[0] = inner
	} else if top["model"] == nil && (top["grade"] != nil || top["trust"] != nil) {
		objects = nil
		for _, name := range []string{"grade", "trust"} {
			if inner := fieldsOf(fieldsOf(top[name])["evidence"]); inner != nil {
				objects = append(objects, inner)
			}
		}
		if objects == nil {
			return Evidence{}, errors.New("this answer holds no evidence: neither model applied to its target")
		}
	}

	var evidence Evidence
	for _, object := range objects {
		f := &fields{unread: object}
		switch f.oneOf("model", GradeVersion, TrustVersion) {
		case GradeVersion:
			evidence.Grade = f.grade()
		case TrustVersion:
			evidence.Trust = f.trust()
		default:
			return Evidence{}, f.err()
		}
		for _, name := range slices.Sorted(maps.Keys(f.unread)) {
			f.problems = append(f.problems, fmt.Sprintf("%+.40q is not a field of this model's evidence", name))
		}
		if err := f.err(); err != nil {
			return Evidence{}, err
		}
	}
	return evidence, nil
}

// fieldsOf returns the fields of a JSON object, and nil for anything else.
func fieldsOf(value json.RawMessage) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return nil
	}
	return object
}

// fields takes the fields of an object one by one, and collects what is wrong with them.
type fields struct {
	unread map[string]json.RawMessage
	// optional lets the fields read from now on be absent.
	optional bool
	problems []string
}

func (f *fields) err() error {
	const most = 8
	if extra := len(f.problems) - most; extra > 0 {
		f.problems = append(f.problems[:most], fmt.Sprintf("and %d more", extra))
	}
	if len(f.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(f.problems, "; "))
}

func (f *fields) grade() *GradeEvidence {
	e := &GradeEvidence{
		Model:       GradeVersion,
		Kind:        Kind(f.oneOf("kind", string(MCP), string(X402))),
		ArchiveDays: f.count("archive_days"),
		Successful:  f.count("successful"),
	}
	f.optional = !e.ClearsFloor()
	e.Measures = &Measures{
		EverQualified: f.flag("ever_qualified"),
		Recent: take(f, "recent", "a string of the letters Q, R and S",
			func(s string) bool { return strings.Trim(s, "QRS") == "" }),
		SurvivalDays:        f.number("survival_days", math.Inf(1)),
		AgeDays:             f.numberOrNull("age_days", math.Inf(1)),
		SharedPlatform:      f.flag("shared_platform"),
		ChangeDays:          f.count("change_days"),
		Identity:            f.someOf("identity", signals()),
		Gone:                f.flag("gone"),
		PayeeChangedDaysAgo: f.numberOrNull("payee_changed_days_ago", math.Inf(1)),
	}
	f.optional = f.optional || e.Kind != X402
	e.TermsValid = f.flag("terms_valid")
	e.InflowUSDC = f.number("inflow_usdc", math.Inf(1))
	e.Payers = f.count("payers")
	e.TopPayerShare = f.number("top_payer_share", 1)
	e.WalletShared = f.flag("wallet_shared")
	f.optional = true
	e.Unobserved = f.someOf("unobserved", unobservable())
	return e
}

func (f *fields) trust() *TrustEvidence {
	e := &TrustEvidence{
		Model:              TrustVersion,
		ToolLists:          f.count("tool_lists"),
		DaysSinceDrift:     f.numberOrNull("days_since_drift", math.Inf(1)),
		AdoptionPercentile: f.numberOrNull("adoption_percentile", 100),
		RevisionDeclining:  f.flag("revision_declining"),
		DependenciesKnown:  f.count("dependencies_known"),
		DependenciesDead:   f.count("dependencies_dead"),
	}
	if !f.null("liveness") {
		var states []string
		for _, state := range livenessStates() {
			states = append(states, string(state.State))
		}
		e.Liveness = new(Liveness(f.oneOf("liveness", states...)))
	}
	if !f.null("revisions_behind_median") {
		e.RevisionsBehindMedian = new(int(take(f, "revisions_behind_median", "a whole number or null", whole)))
	}
	if f.problems == nil && e.DependenciesDead > e.DependenciesKnown {
		f.problems = append(f.problems, `"dependencies_dead" cannot be more than "dependencies_known"`)
	}
	return e
}

// take reads one field, which must be a valid T. It returns the zero value if it is not.
func take[T any](f *fields, name, wanted string, valid func(T) bool) T {
	var value, zero T
	raw := f.unread[name]
	if f.null(name) {
		if !f.optional {
			f.problems = append(f.problems, fmt.Sprintf("%q is missing or null: it must be %s", name, wanted))
		}
		return zero
	}
	delete(f.unread, name)
	if json.Unmarshal(raw, &value) != nil || !valid(value) {
		f.problems = append(f.problems, fmt.Sprintf("%q must be %s, not %s", name, wanted, excerpt(raw)))
		return zero
	}
	return value
}

// excerpt quotes the start of a JSON value in printable ASCII.
func excerpt(raw json.RawMessage) string {
	quoted := fmt.Sprintf("%+.40q", strings.Join(strings.Fields(string(raw)), " "))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// null reports whether a field is null or absent, and if so takes it.
func (f *fields) null(name string) bool {
	if raw, ok := f.unread[name]; ok && string(raw) != "null" {
		return false
	}
	delete(f.unread, name)
	return true
}

func (f *fields) oneOf(name string, choices ...string) string {
	return take(f, name, "one of "+strings.Join(choices, ", "), func(s string) bool { return slices.Contains(choices, s) })
}

func (f *fields) someOf(name string, choices []string) []string {
	return take(f, name, "a list drawn from "+strings.Join(choices, ", "), func(given []string) bool {
		return !slices.ContainsFunc(given, func(s string) bool { return !slices.Contains(choices, s) })
	})
}

func (f *fields) flag(name string) bool {
	return take(f, name, "true or false", func(bool) bool { return true })
}

func whole(x float64) bool { return x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32 }

func (f *fields) count(name string) int {
	return int(take(f, name, "a whole number, 0 or more", func(x float64) bool { return x >= 0 && whole(x) }))
}

func (f *fields) number(name string, most float64) float64 {
	wanted := "a number, 0 or more"
	if !math.IsInf(most, 1) {
		wanted = fmt.Sprintf("a number from 0 to %g", most)
	}
	return take(f, name, wanted, func(x float64) bool { return x >= 0 && x <= most })
}

func (f *fields) numberOrNull(name string, most float64) *float64 {
	if f.null(name) {
		return nil
	}
	return new(f.number(name, most))
}
