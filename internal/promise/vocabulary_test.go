package promise

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// These packages name what is stored, or what programs switch on, where no schema or exported constant shows it.
var (
	storing = []string{
		"audit", "backup", "catalogue", "keyring", "monitor", "record", "replay", "schedule", "score", "score/enrich", "source/bazaar", "store", "x402",
	}
	answering = []string{"alert", "claim", "clientconfig", "fsck", "ondemand", "report", "score/entity", "score/model", "server", "setup", "tracking"}

	keyword = regexp.MustCompile(`^[a-z][a-z0-9]{0,19}([_-][a-z0-9]+)*$`)
)

func TestPromisedVocabulary(t *testing.T) {
	var facts []string
	for _, name := range storing {
		members, words := vocabulary(t, name)
		facts = append(append(facts, members...), words...)
	}
	for _, name := range answering {
		_, words := vocabulary(t, name)
		facts = append(facts, words...)
	}
	Hold(t, "vocabulary", facts)
}

// vocabulary reads a package's JSON members, and its keywords: the constants that are one word, and
// every text in snake case.
func vocabulary(t *testing.T, name string) (members, words []string) {
	paths, err := filepath.Glob(filepath.Join(testbed.Root(), "internal", name, "*.go"))
	if err != nil || paths == nil {
		t.Fatalf("internal/%s has no files: %v", name, err)
	}
	addWord := func(node ast.Node, isConstant bool) {
		if text := textOf(node); keyword.MatchString(text) && (isConstant || strings.Contains(text, "_")) {
			words = append(words, name+" says "+text)
		}
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		for node := range ast.Preorder(testbed.Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution))) {
			switch node := node.(type) {
			case *ast.Field:
				if member, _, _ := strings.Cut(reflect.StructTag(textOf(node.Tag)).Get("json"), ","); keyword.MatchString(member) {
					members = append(members, name+" has the member "+member)
				}
			case *ast.ValueSpec:
				for _, value := range node.Values {
					addWord(value, true)
				}
			case *ast.BasicLit:
				addWord(node, false)
			}
		}
	}
	return members, words
}

// textOf is empty for all but a string literal.
func textOf(node ast.Node) string {
	if literal, ok := node.(*ast.BasicLit); ok && literal != nil && literal.Kind == token.STRING {
		return testbed.Must(strconv.Unquote(literal.Value))
	}
	return ""
}
