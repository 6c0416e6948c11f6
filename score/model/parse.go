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

	"github.com/google/jsonschema-go/jsonschema"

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
		r := &reader{object: object}
		var named struct{ Model string }
		r.read(&named, required, forms{"model": oneOf(GradeVersion, TrustVersion)})
		switch named.Model {
		case GradeVersion:
			evidence.Grade = r.grade()
		case TrustVersion:
			evidence.Trust = r.trust()
		default:
			return Evidence{}, r.err()
		}
		for _, name := range slices.Sorted(maps.Keys(r.object)) {
			r.problems = append(r.problems, fmt.Sprintf("%+.40q is not a field of this model's evidence", name))
		}
		if err := r.err(); err != nil {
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

// form is what a field may hold. Its description completes "it must be".
type form = jsonschema.Schema

// forms are by the fields' names.
type forms map[string]*form

var (
	truth  = &form{Type: "boolean", Description: "true or false"}
	amount = &form{Type: "number", Minimum: new(0.0), Description: "a number, 0 or more"}
	count  = &form{Type: "integer", Minimum: new(0.0), Maximum: new(float64(math.MaxInt32)), Description: "a whole number, 0 or more"}
)

func upTo(most float64) *form {
	return &form{Type: "number", Minimum: new(0.0), Maximum: &most, Description: fmt.Sprintf("a number from 0 to %g", most)}
}

func oneOf(choices ...string) *form {
	f := &form{Description: "one of " + strings.Join(choices, ", ")}
	for _, choice := range choices {
		f.Enum = append(f.Enum, choice)
	}
	return f
}

func someOf(choices []string) *form {
	return &form{Type: "array", Items: oneOf(choices...), Description: "a list drawn from " + strings.Join(choices, ", ")}
}

const required, optional = true, false

func (r *reader) grade() *GradeEvidence {
	e := &GradeEvidence{Model: GradeVersion}
	r.read(e, required, forms{"kind": oneOf(string(MCP), string(X402)), "archive_days": count, "successful": count})
	r.read(e, e.ClearsFloor(), forms{
		"recent":   {Type: "string", Pattern: "^[QRS]*$", Description: "a string of the letters Q, R and S"},
		"identity": someOf(signals()), "survival_days": amount, "change_days": count,
		"ever_qualified": truth, "shared_platform": truth, "gone": truth,
	})
	r.read(e, e.ClearsFloor() && e.Kind == X402, forms{
		"terms_valid": truth, "inflow_usdc": amount, "payers": count, "top_payer_share": upTo(1), "wallet_shared": truth,
	})
	r.read(e, optional, forms{"age_days": amount, "payee_changed_days_ago": amount, "unobserved": someOf(unobservable())})
	return e
}

func (r *reader) trust() *TrustEvidence {
	var states []string
	for _, state := range livenessStates() {
		states = append(states, string(state.State))
	}
	e := &TrustEvidence{Model: TrustVersion}
	r.read(e, required, forms{"tool_lists": count, "revision_declining": truth, "dependencies_known": count, "dependencies_dead": count})
	r.read(e, optional, forms{
		"liveness": oneOf(states...), "days_since_drift": amount, "adoption_percentile": upTo(100),
		"revisions_behind_median": {Type: "integer", Minimum: new(-*count.Maximum), Maximum: count.Maximum, Description: "a whole number or null"},
	})
	if r.problems == nil && e.DependenciesDead > e.DependenciesKnown {
		r.problems = append(r.problems, `"dependencies_dead" cannot be more than "dependencies_known"`)
	}
	return e
}

// reader takes fields out of an object, and collects what is wrong with them.
type reader struct {
	object   map[string]json.RawMessage
	problems []string
}

// read decodes the fields that are sound. One that is null counts as absent.
func (r *reader) read(into any, needed bool, fields forms) {
	sound := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		raw, wanted := r.object[name], fields[name].Description
		delete(r.object, name)
		schema, _ := fields[name].Resolve(nil) // it is our own, and sound
		var value any
		switch absent := raw == nil || string(raw) == "null"; {
		case absent && needed:
			r.problems = append(r.problems, fmt.Sprintf("%q is missing or null: it must be %s", name, wanted))
		case absent:
		case json.Unmarshal(raw, &value) != nil || schema.Validate(value) != nil:
			r.problems = append(r.problems, fmt.Sprintf("%q must be %s, not %s", name, wanted, excerpt(raw)))
		default:
			sound[name] = value
		}
	}
	// Encoded again, 400.0 is a whole number to the decoder too. Neither step can fail on sound values.
	text, _ := json.Marshal(sound)
	_ = json.Unmarshal(text, into)
}

func (r *reader) err() error {
	const most = 8
	if extra := len(r.problems) - most; extra > 0 {
		r.problems = append(r.problems[:most], fmt.Sprintf("and %d more", extra))
	}
	if len(r.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.problems, "; "))
}

// excerpt quotes the start of a JSON value in printable ASCII.
func excerpt(raw json.RawMessage) string {
	quoted := fmt.Sprintf("%+.40q", strings.Join(strings.Fields(string(raw)), " "))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}
