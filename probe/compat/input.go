package compat

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// input judges an input schema, and gives who drops the tool for it.
func (s *scanner) input(root *node) (dropped set) {
	flattened := false
	for _, f := range root.Fields() {
		if isCombinator(f.Key) && f.Value.Present() {
			flattened = true
			s.add(rootCombinator, everyone, root.at(f.Key), "stands at the top of the schema")
		}
	}
	for property := range root.children(canon.Field{Key: "properties", Value: root.Get("properties")}) {
		if !isParameterName(property.name) {
			// When Claude Code flattens a schema, it leaves such a parameter out and keeps the tool.
			who := anthropicAPI | claude.when(!flattened)
			s.add(propertyName, who, property.path, "is not named with 1 to 64 ASCII letters, digits, '_', '.' or '-'")
			dropped |= who
		}
	}
	if faults := s.validate(nil, root, anyDialect); len(faults) > 0 {
		dropped |= s.metaFaults(root, faults, flattened)
	}
	refs := newResolver(root)
	root.walk(func(n *node) {
		s.arrayItems(n)
		if ref := n.Get("$ref").Text(); strings.HasPrefix(ref, "#") && refs.dangles(n) {
			s.add(inputRef, everyone, n.at("$ref"), "leads to nothing in this schema")
		}
		if problem := s.inputPatternFault(n.Get("pattern").Text()); problem != "" {
			s.add(inputPattern, everyone, n.at("pattern"), problem)
		}
	})
	if strings.Contains(root.Raw(), headerKeyword) {
		dropped |= s.headers(root)
	}
	return dropped
}

func (s *scanner) arrayItems(n *node) {
	if n.Get("type").Text() != "array" {
		return
	}
	if items := n.Get("items"); !items.Exists() || items.Raw() == "false" {
		who := openAIAPI.when(!items.Exists() && n.reachedBy("properties", "items")) |
			vsCode.when(n.reachedBy("properties", "items", "dependencies", "patternProperties", "additionalProperties",
				"anyOf", "allOf", "oneOf", "not", "if", "then", "else", "contains"))
		s.add(arrayWithoutItems, who, n.path, "is an array without items")
	}
}

func (s *scanner) metaFaults(root *node, faults []metaFault, flattened bool) (dropped set) {
	dialect := root.Get("$schema")
	is2020 := !dialect.Present() || strings.TrimSuffix(dialect.Text(), "#") == "https://json-schema.org/draft/2020-12/schema"
	claudeReads, codexReads := func(metaFault) bool { return true }, readByCodex(root)
	if flattened {
		claudeReads = keptByFlattening(root)
	}
	for _, f := range faults {
		atRoot := f.node == root
		who := vsCode.when(f.in&draft07 != 0) | codex.when(codexReads(f.node) && codexRefuses(f))
		if is2020 && f.in&draft2020 != 0 {
			who |= anthropicAPI | claude.when(claudeReads(f))
		}
		switch {
		case atRoot && !root.Get(f.keyword).Present():
			who &^= claude // it takes null at the top for a keyword that is left out
		case atRoot && isCombinator(f.keyword) && root.Get(f.keyword).Kind() != canon.Array:
			who |= claude // it cannot flatten that
		}
		s.add(invalidSchema, who, f.at(f.keyword), f.problem)
		dropped |= who
	}
	return dropped
}

// keptByFlattening tells the faults that remain when Claude Code has merged the branches of a root
// combinator into one object. Of the properties that share a name, it keeps the first.
func keptByFlattening(root *node) func(metaFault) bool {
	type origin struct {
		keyword string
		index   int
	}
	first := map[string]origin{}
	take := func(from *node, o origin) {
		for _, property := range from.Get("properties").Fields() {
			if _, taken := first[property.Key]; !taken && isParameterName(property.Key) && property.Value.Kind() == canon.Object {
				first[property.Key] = o
			}
		}
	}
	take(root, origin{"properties", named})
	for _, keyword := range [...]string{"anyOf", "oneOf", "allOf"} {
		for branch := range root.children(canon.Field{Key: keyword, Value: root.Get(keyword)}) {
			take(branch, origin{keyword, branch.index})
		}
	}
	return func(f metaFault) bool {
		top, keyword := f.top(), f.top().keyword
		if f.node == root {
			keyword = f.keyword
		}
		if f.node == root || keyword != "properties" && !isCombinator(keyword) {
			return slices.Contains([]string{"$defs", "definitions", "additionalProperties", "description", "title"}, keyword)
		}
		property := f.node
		for isCombinator(keyword) && property != top && property.parent != top {
			property = property.parent
		}
		return property.keyword == "properties" && first[property.name] == origin{top.keyword, top.index}
	}
}

// readByCodex tells the nodes that Codex decodes. It first removes the definitions that nothing refers to.
func readByCodex(root *node) func(*node) bool {
	definitionOf := func(n *node) string {
		if top := n.top(); top != root && (top.keyword == "$defs" || top.keyword == "definitions") {
			return top.keyword + "/" + top.name
		}
		return ""
	}
	refers := map[string][]string{}
	var targets []string
	collect := func(n *node) {
		if steps, ok := pointerSteps(n.Get("$ref").Text()); ok && len(steps) > 1 {
			targets = append(targets, steps[0]+"/"+steps[1])
		}
	}
	collect(root)
	refers[""] = targets
	for _, f := range root.Fields() {
		for top := range root.children(f) {
			targets = nil
			top.walk(collect)
			name := definitionOf(top) // once, since it can be as long as the schema
			refers[name] = append(refers[name], targets...)
		}
	}
	used, emptied := map[string]bool{}, map[*node]bool{}
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		if !used[queue[0]] {
			used[queue[0]], queue = true, append(queue, refers[queue[0]]...)
		}
	}
	return func(n *node) bool {
		for above := n; above != nil; above = above.parent {
			if _, known := emptied[above]; !known {
				emptied[above] = emptiedByCodex(above)
			}
			if emptied[above] {
				return false
			}
		}
		return used[definitionOf(n)] && n.reachedBy("properties", "items", "additionalProperties", "anyOf", "oneOf", "allOf", "$defs", "definitions")
	}
}

// codexRefuses reports a fault in one of the few keywords that Codex has a type for.
func codexRefuses(f metaFault) bool {
	value := f.Get(f.keyword)
	switch f.keyword {
	case "":
		return true
	case "properties", "items", "additionalProperties", "$ref", "description", "minItems":
		return value.Present()
	case "anyOf", "oneOf", "allOf":
		return value.Present() && value.Kind() != canon.Array
	case "type":
		// It repairs a type, except where other keywords stand in for one.
		return value.Present() && value.Raw() != "[]" && !slices.ContainsFunc(f.typeNames(), isTypeName) && f.hasAny("$ref", "anyOf", "oneOf", "allOf")
	case "enum":
		return value.Present() && !f.hasAny("const")
	case "required":
		return value.Present() && (value.Kind() != canon.Array || len(value.Strings()) < len(value.Items()))
	}
	return false
}

// emptiedByCodex reports a schema whose type Codex cannot infer, which it replaces with {}.
func emptiedByCodex(n *node) bool {
	return n.Kind() == canon.Object && !slices.ContainsFunc(n.typeNames(), isTypeName) &&
		!n.hasAny("$ref", "anyOf", "oneOf", "allOf", "properties", "required", "additionalProperties", "items", "prefixItems",
			"enum", "const", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
}
