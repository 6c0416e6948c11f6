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

// outputs reports the faults of a list's output schemas, which are in the order of its tools.
func (s *scanner) outputs(faults []compileFault) {
	getsPast := s.outputsUnread || slices.ContainsFunc(faults, func(f compileFault) bool { return f.unresolved && f.tool == faults[0].tool })
	for _, f := range faults {
		s.tool = f.tool
		s.add(f.rule, ts1|openCode.when(!getsPast && !f.unresolved), at(f.path), f.problem)
	}
}

type compiler struct {
	*scanner
	refs   *resolver
	queue  []*node
	queued map[*canon.Field]bool
	faults []compileFault
}

func (s *scanner) compile(root *node) []compileFault {
	c := &compiler{scanner: s, refs: newResolver(root), queued: map[*canon.Field]bool{}}
	if strings.Contains(root.Raw(), `"$anchor"`) {
		root.walk(c.anchor)
	}
	for c.push(root); len(c.queue) > 0 && len(c.faults) < maxFaultsOfSchema; c.queue = c.queue[1:] {
		c.node(c.queue[0])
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

// push queues a schema once, however many references lead to it.
func (c *compiler) push(n *node) {
	if n.Kind() == canon.Null {
		c.fault(outputSchema, n.path, "is null, not a schema", false)
	} else if fields := n.Fields(); len(fields) > 0 && !c.queued[&fields[0]] {
		c.queued[&fields[0]], c.queue = true, append(c.queue, n)
	}
}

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
	for _, f := range n.Fields() {
		kinds := ajvKinds(f.Key)
		if problem := keywordFault(n, f, kinds); problem != "" {
			c.fault(outputSchema, n.at(f.Key), problem, false)
			continue
		}
		switch f.Key {
		case "$ref":
			c.ref(n)
		case "pattern":
			c.pattern(f.Value.Text(), n.at(f.Key))
		case "patternProperties":
			checksRest := constrains(n.Get("additionalProperties"))
			for child := range n.children(f) {
				if checksRest || slices.ContainsFunc(f.Value.Fields()[:min(len(f.Value.Fields()), maxFaultsOfSchema)], func(f canon.Field) bool { return constrains(f.Value) }) {
					c.pattern(child.name, child.path)
				}
			}
		}
		if kinds != nil && isCompiled(n, f) {
			for child := range n.children(f) {
				c.push(child)
			}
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
