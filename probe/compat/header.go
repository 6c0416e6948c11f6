package compat

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// headerKeyword marks a parameter that clients mirror into an HTTP header.
const headerKeyword = "x-mcp-header"

// headers judges each use of x-mcp-header, and gives who drops the tool for one.
func (s *scanner) headers(root *node) (dropped set) {
	// The Go SDK looks only at properties, under every revision, and not at all if one does not fit its type.
	goReads := true
	root.walk(func(n *node) {
		fits := func(v canon.Value, want canon.Kind) bool { return !v.Present() || v.Kind() == want }
		goReads = goReads && (fits(n.Value, canon.Object) && fits(n.Get("type"), canon.String) && fits(n.Get("properties"), canon.Object) || !n.reachedBy("properties"))
	})
	taken := map[string]bool{}
	root.walk(func(n *node) {
		header := n.Get(headerKeyword)
		if !header.Exists() {
			return
		}
		name, isProperty := strings.ToLower(header.Text()), n != root && n.reachedBy("properties")
		var problem string
		switch {
		case !isProperty:
			problem = "is not on a plain property"
		case !isToken(header.Text(), "!#$%&'*+-.^_`|~"):
			problem = "is not an HTTP token"
		case !slices.Contains([]string{"string", "integer", "boolean"}, n.Get("type").Text()):
			problem = "is on a parameter whose type is not string, integer or boolean"
		case taken[name]:
			problem = "repeats a header name"
		default:
			taken[name] = true
			return
		}
		who := (s.modern &^ goSDK).when(!s.stdio) | goSDK.when(goReads && isProperty)
		s.add(headerAnnotation, who, n.at(headerKeyword), problem)
		dropped |= who
	})
	return dropped
}
