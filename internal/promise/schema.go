package promise

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Input returns the facts of a schema that callers must meet. What could turn an old caller away,
// such as the required members or a bound, stands in one line with its place, so adding it changes that line.
func Input(name string, schema *jsonschema.Schema) (facts []string) {
	walk(name, schema, func(place string, node *jsonschema.Schema) {
		rules := *node
		rules.Type, rules.Types, rules.Enum, rules.Required = "", nil, nil, slices.Sorted(slices.Values(node.Required))
		rules.Properties, rules.PropertyOrder, rules.Items, rules.AdditionalProperties = nil, nil, nil, nil
		rules.Schema, rules.Title, rules.Description, rules.Examples, rules.Defs, rules.Ref = "", "", "", nil, nil, ""
		line := place + " takes " + typesOf(node)
		if len(node.Enum) > 0 {
			line += " from a list"
		}
		if encoded, _ := json.Marshal(&rules); string(encoded) != "true" {
			line += " " + string(encoded)
		}
		facts = append(append(facts, line), choices(place, node)...)
	})
	return facts
}

// Output returns the facts of a schema that Lookout's answers meet: each member, its type, and
// whether it is always there.
func Output(name string, schema *jsonschema.Schema) (facts []string) {
	optional := map[string]bool{}
	walk(name, schema, func(place string, node *jsonschema.Schema) {
		for member := range node.Properties {
			optional[place+"."+member] = !slices.Contains(node.Required, member)
		}
		line := place + " is " + typesOf(node)
		if optional[place] {
			line += ", or absent"
		}
		facts = append(append(facts, line), choices(place, node)...)
	})
	return facts
}

func typesOf(node *jsonschema.Schema) string {
	types := slices.Clone(node.Types)
	if node.Type != "" {
		types = append(types, node.Type)
	}
	for _, branch := range slices.Concat(node.AnyOf, node.OneOf) {
		types = append(types, typesOf(branch))
	}
	if len(types) == 0 {
		return "anything"
	}
	slices.Sort(types)
	return strings.Join(slices.Compact(types), "|")
}

func choices(place string, node *jsonschema.Schema) (facts []string) {
	for _, choice := range node.Enum {
		facts = append(facts, fmt.Sprintf("%s can be %v", place, choice))
	}
	return facts
}

// walk visits each place that a value of the schema can have, parents first.
func walk(name string, root *jsonschema.Schema, visit func(place string, node *jsonschema.Schema)) {
	var descend func(place string, node *jsonschema.Schema, within []*jsonschema.Schema)
	descend = func(place string, node *jsonschema.Schema, within []*jsonschema.Schema) {
		if node != nil && node.Ref != "" {
			defined := root.Defs[strings.TrimPrefix(node.Ref, "#/$defs/")]
			if defined == nil {
				panic(place + " refers to " + node.Ref + ", which is not in $defs")
			}
			node = defined
		}
		if node == nil || node.Not != nil || slices.Contains(within, node) {
			return
		}
		within = append(within, node)
		visit(place, node)
		for member, child := range node.Properties {
			descend(place+"."+member, child, within)
		}
		descend(place+"[]", node.Items, within)
		if others := node.AdditionalProperties; others != nil && (others.Ref != "" || typesOf(others) != "anything") {
			descend(place+".*", others, within)
		}
		for _, branch := range slices.Concat(node.AnyOf, node.OneOf, node.AllOf) {
			descend(place, branch, within)
		}
	}
	descend(name, root, nil)
}
