package compat

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// The first TypeScript SDK compiles every output schema with Ajv as it lists the tools. Ajv reads no
// meta-schema there: it throws on what it cannot compile, and skips what nothing refers to.

// compileFault is one reason for Ajv to throw.
type compileFault struct {
	rule                ruleID
	tool, path, problem string
	// unresolved is the one kind of fault that OpenCode gets past.
	unresolved bool
}

// outputs reports the faults of a list's output schemas, in the order in which Ajv meets them. It throws at the first.
func (s *scanner) outputs(faults []compileFault) {
	getsPast := s.outputsUnread || len(faults) > 0 && faults[0].unresolved
	for _, f := range faults {
		s.tool = f.tool
		s.add(f.rule, ts1|openCode.when(!getsPast && !f.unresolved), at(f.path), f.problem)
	}
}

// task is one keyword of a node, or without one the whole node.
type task struct {
	*node
	field *canon.Field
}

type compiler struct {
	*scanner
	refs *resolver
	// stack is what is left to compile, and seen has each schema that was begun, however many references lead to it.
	stack  []task
	seen   map[*canon.Field]bool
	faults []compileFault
}

func (s *scanner) compile(root *node) []compileFault {
	c := &compiler{scanner: s, refs: newResolver(root), seen: map[*canon.Field]bool{}}
	if strings.Contains(root.Raw(), `"$anchor"`) {
		root.walk(c.anchor)
	}
	for c.push(root); len(c.stack) > 0 && len(c.faults) < maxFaultsOfSchema; {
		last := len(c.stack) - 1
		next := c.stack[last]
		if c.stack = c.stack[:last]; next.field == nil {
			c.node(next.node)
		} else {
			c.keyword(next.node, *next.field)
		}
		slices.Reverse(c.stack[last:])
	}
	return c.faults
}

func (c *compiler) fault(rule ruleID, path func() string, problem string, unresolved bool) {
	if len(c.faults) < maxFaultsOfSchema {
		c.faults = append(c.faults, compileFault{rule, c.tool, cut(path(), maxPath), problem, unresolved})
	}
}

func (c *compiler) anchor(n *node) {
	if name := n.Get("$anchor"); n.parent != nil && name.Kind() == canon.String && !c.meets(constraints()["$anchor"][0], name) {
		c.fault(outputSchema, n.at("$anchor"), "is not a plain name", false)
	}
}

func (c *compiler) push(n *node) { c.stack = append(c.stack, task{node: n}) }

// ajvOrder is that in which Ajv reads the keywords of a schema.
var ajvOrder = [...]string{"$async", "$id", "type", "nullable", "id", "$ref", "enum", "not", "anyOf", "oneOf", "allOf", "if", "then", "else",
	"maximum", "minimum", "exclusiveMaximum", "exclusiveMinimum", "multipleOf", "format", "maxLength", "minLength", "pattern",
	"maxItems", "minItems", "additionalItems", "items", "contains", "uniqueItems",
	"maxProperties", "minProperties", "required", "propertyNames", "additionalProperties", "dependencies", "properties", "patternProperties"}

// ajvKinds gives the kinds of value that Ajv takes for a keyword, and none for one that it passes over.
func ajvKinds(keyword string) []canon.Kind {
	switch keyword {
	case "$ref", "pattern", "format":
		return []canon.Kind{canon.String}
	case "type":
		return []canon.Kind{canon.String, canon.Array}
	case "maximum", "minimum", "exclusiveMaximum", "exclusiveMinimum", "multipleOf",
		"maxLength", "minLength", "maxItems", "minItems", "maxProperties", "minProperties":
		return []canon.Kind{canon.Number}
	case "uniqueItems", "nullable":
		return []canon.Kind{canon.Bool}
	case "required", "enum", "anyOf", "oneOf", "allOf":
		return []canon.Kind{canon.Array}
	case "properties", "patternProperties", "dependencies":
		return []canon.Kind{canon.Object}
	case "not", "if", "then", "else", "propertyNames", "additionalProperties", "additionalItems", "contains":
		return []canon.Kind{canon.Object, canon.Bool}
	case "items":
		return []canon.Kind{canon.Object, canon.Bool, canon.Array}
	}
	return nil
}

func isRule(f canon.Field) bool {
	return ajvKinds(f.Key) != nil || f.Key == "const" || f.Key == "id" || f.Key == "$comment"
}

// constrains reports a schema that Ajv makes code for.
func constrains(v canon.Value) bool {
	return v.Raw() == "false" || slices.ContainsFunc(v.Fields(), isRule)
}

func (c *compiler) node(n *node) {
	if n.Kind() == canon.Null {
		c.fault(outputSchema, n.path, "is null, not a schema", false)
	}
	fields := n.Fields()
	if len(fields) == 0 || c.seen[&fields[0]] {
		return
	}
	c.seen[&fields[0]] = true
	rank := func(f *canon.Field) int { return slices.Index(ajvOrder[:], f.Key) }
	start := len(c.stack)
	for i := range fields {
		if rank(&fields[i]) >= 0 {
			c.stack = append(c.stack, task{n, &fields[i]})
		}
	}
	slices.SortFunc(c.stack[start:], func(a, b task) int { return rank(a.field) - rank(b.field) })
}

func (c *compiler) keyword(n *node, f canon.Field) {
	if problem := keywordFault(n, f, ajvKinds(f.Key)); problem != "" {
		c.fault(outputSchema, n.at(f.Key), problem, false)
		return
	}
	switch f.Key {
	case "$ref":
		c.ref(n)
	case "pattern":
		c.pattern(f.Value.Text(), n.at(f.Key))
	case "patternProperties":
		if constrains(n.Get("additionalProperties")) || slices.ContainsFunc(f.Value.Fields(), func(f canon.Field) bool { return constrains(f.Value) }) {
			for child := range n.children(f) {
				c.pattern(child.name, child.path)
			}
		}
	}
	if isCompiled(n, f) {
		for child := range n.children(f) {
			c.push(child)
		}
	}
}

func keywordFault(n *node, f canon.Field, kinds []canon.Kind) string {
	switch {
	case kinds != nil && !slices.Contains(kinds, f.Value.Kind()):
		return "is " + f.Value.Kind().String() + ", not " + kinds[0].String()
	case f.Key == "type" && f.Value.Raw() != `""` && slices.ContainsFunc(n.typeNames(), func(v canon.Value) bool { return !isTypeName(v) }):
		return "is not string, number, integer, boolean, object, array or null"
	case f.Key == "enum" && len(f.Value.Items()) == 0:
		return "is empty"
	case f.Key == "$async" && f.Value.True() && n.parent != nil && constrains(n.Value):
		return "is allowed only at the top"
	case f.Key == "id":
		return "is the keyword of draft-04 that is now $id"
	case f.Key == "$id" && f.Value.Present() && f.Value.Kind() != canon.String && constrains(n.Value) && f.Value.Raw() != "false" && f.Value.Raw() != "0":
		return "is not a string"
	case f.Key == "nullable" && !slices.ContainsFunc(n.typeNames(), isTypeName):
		return "stands without a type"
	case f.Key == "nullable" && !f.Value.True() && slices.ContainsFunc(n.typeNames(), func(v canon.Value) bool { return v.Text() == "null" }):
		return "contradicts the type"
	}
	return ""
}

// isCompiled is false for a keyword that its neighbours or its own value leave without effect.
func isCompiled(n *node, f canon.Field) bool {
	switch f.Key {
	case "anyOf":
		return !slices.ContainsFunc(f.Value.Items(), func(branch canon.Value) bool { return branch.Present() && !constrains(branch) })
	case "if":
		return constrains(n.Get("then")) || constrains(n.Get("else"))
	case "then", "else":
		return n.hasAny("if")
	case "additionalItems":
		return n.Get("items").Kind() == canon.Array
	}
	return true
}

func (c *compiler) ref(n *node) {
	if c.refs.dangles(n) {
		c.fault(outputRef, n.at("$ref"), "leads to nothing in this schema", true)
		return
	}
	target := c.refs.target(n)
	if target == nil || target.Kind() != canon.Object {
		return
	}
	c.push(target)
	// Ajv follows a schema that is only a reference at once, and so never ends if that comes round.
	const longestLoop, mostKeywords = 8, 16
	for range longestLoop {
		if target == nil || target.parent == nil || len(target.Fields()) > mostKeywords || target.Get("$ref").Text() == "" ||
			slices.ContainsFunc(target.Fields(), func(f canon.Field) bool { return f.Key != "$ref" && isRule(f) }) {
			return
		}
		if &target.Fields()[0] == &n.Fields()[0] {
			c.fault(outputRef, n.at("$ref"), "leads only back to itself", false)
			return
		}
		target = c.refs.target(target)
	}
}

func (c *compiler) pattern(pattern string, path func() string) {
	if !c.compiles(pattern, inJavaScript) {
		c.fault(outputPattern, path, "does not compile in JavaScript", false)
	}
}
