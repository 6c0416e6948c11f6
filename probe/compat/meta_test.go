package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	published "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
)

// keywordsOf gives those that a meta-schema constrains.
func keywordsOf(meta *published.Schema) []string {
	keywords := slices.Collect(maps.Keys(meta.Properties))
	for _, vocabulary := range meta.AllOf {
		keywords = append(keywords, keywordsOf(vocabulary.Ref)...)
	}
	return keywords
}

func TestTheRowsAreThePublishedMetaSchemas(t *testing.T) {
	compiler := published.NewCompiler()
	for _, format := range []string{"uri", "uri-reference"} { // clients take formats for annotations
		compiler.RegisterFormat(&published.Format{Name: format, Validate: func(any) error { return nil }})
	}
	metas := map[dialects]*published.Schema{
		draft07:   compiler.MustCompile("http://json-schema.org/draft-07/schema"),
		draft2020: compiler.MustCompile("https://json-schema.org/draft/2020-12/schema"),
	}
	keywords := slices.Concat(keywordsOf(metas[draft07]), keywordsOf(metas[draft2020]), slices.Collect(maps.Keys(constraints())), []string{"other"})
	values := strings.Fields(`null true 0 -1 1.5 2.0 1e2 "" "x" "#x" "x#" "1x" "string" [] {} ["x"] ["x","x"] ["null","string"] ["null","null"] [1] [true] [{}] [[]]
		[{"type":"x"}] {"type":"x"} {"x":1} {"x":true} {"x":{}} {"x":[]} {"x":["y"]} {"x":["y","y"]} {"x":[1]} {"x":{"type":"x"}} {"x":{"items":[{}]}} {"x":{"$defs":1}}`)
	s, refused := &scanner{valid: map[verdictKey]bool{}}, 0
	for _, keyword := range slices.Compact(slices.Sorted(slices.Values(keywords))) {
		for _, value := range values {
			schema := fmt.Sprintf(`{%q:%s}`, keyword, value)
			faults := s.validate(nil, rootOf(testbed.Must(canon.Parse([]byte(schema))), ""), anyDialect)
			for dialect, meta := range metas {
				want := meta.Validate(testbed.Must(published.UnmarshalJSON(strings.NewReader(schema)))) != nil
				// Copies of draft-07 differ on whether an enum may be empty or repeat itself.
				disputed := dialect == draft07 && keyword == "enum" && value[0] == '['
				if got := slices.ContainsFunc(faults, func(f metaFault) bool { return f.in&dialect != 0 }); got != want && !disputed {
					t.Errorf("%s under %s: refused is %t", schema, meta.Location, got)
				} else if got {
					refused++
				}
			}
		}
	}
	if refused == 0 {
		t.Error("nothing was refused, so this shows nothing")
	}
}
