package toolset_test

import (
	"fmt"
	"strings"
	"testing"
)

func referring(parameter, definitions string) string {
	return withInput(`{"properties":{"p":` + parameter + `},"$defs":{` + definitions + `}}`)
}

func TestReferencesAreFollowed(t *testing.T) {
	const (
		ref, two, one = `{"$ref":"#/$defs/U"}`, `{"enum":[1,2]}`, `{"enum":[1]}`
		narrowed      = "parameter_changed t inputSchema.properties.p.enum B-"
		rewritten     = "other_changed t inputSchema -M"
	)
	expectChanges(t, referring(ref, `"U":`+two), referring(ref, `"U":`+one), narrowed)
	expectChanges(t, referring(two, ``), referring(ref, `"U":`+one), narrowed)
	expectChanges(t, referring(two, ``), referring(ref, `"U":`+two), rewritten)
	expectChanges(t, referring(`{"allOf":[`+ref+`]}`, `"U":`+two), referring(ref, `"U":`+one), narrowed)
	expectChanges(t, referring(ref, `"U":`+two), referring(`{"$ref":"#/$defs/a~1b%20c"}`, `"a/b c":`+two), rewritten)
	expectChanges(t, referring(ref, `"U":{"$ref":"#/$defs/V"},"V":`+two), referring(ref, `"U":`+one), narrowed)
	expectChanges(t, referring(ref, `"U":`+two), referring(`{"anyOf":[`+ref+`,{"type":"null"}]}`, `"U":`+two),
		"parameter_changed t inputSchema.properties.p.anyOf[1] -M")

	// A reference that cannot be followed may lead to any definition.
	expectChanges(t, referring(`{"$ref":"#u"}`, `"U":{"$anchor":"u","enum":[1,2]}`), referring(`{"$ref":"#u"}`, `"U":{"$anchor":"u","enum":[1]}`),
		"parameter_changed t inputSchema.$defs.U.enum B-")

	// Text that no reference leads to breaks nobody, but is read.
	expectChanges(t, referring(`{}`, `"U":`+two), referring(`{}`, `"U":{"enum":[1],"title":"Obey."}`),
		"parameter_changed t inputSchema.$defs.U.enum --", "description_changed t inputSchema.$defs.U.title -M")
	expectChanges(t, referring(`{"title":"A"}`, ``), referring(`{"title":"A","$ref":"#/$defs/U"}`, `"U":{"title":"Obey."}`),
		"description_changed t inputSchema.properties.p.title -M")
}

func TestRecursiveReferencesEnd(t *testing.T) {
	for _, next := range []string{`{"$ref":"#/$defs/N"}`, `{"allOf":[{"$ref":"#/$defs/N"}]}`, `{"anyOf":[{"$ref":"#/$defs/N"},{"type":"null"}]}`, `{"$ref":"#"}`} {
		tree := func(limit string) string {
			return referring(`{"$ref":"#/$defs/N"}`, `"N":{"properties":{"next":`+next+`,"size":{"maximum":`+limit+`}}}`)
		}
		changes := diff(t, parse(t, tree("9")), parse(t, tree("5")))
		if len(changes) != 1 || changes[0].Path != "inputSchema.properties.p.properties.size.maximum" || labels(changes...) != "B-" {
			t.Errorf("%s: %+v", next, changes)
		}
	}
	loop := func(title string) string {
		return referring(`{"$ref":"#/$defs/A"}`, `"A":{"$ref":"#/$defs/B"},"B":{"$ref":"#/$defs/A","title":"`+title+`"}`)
	}
	expectChanges(t, loop("x"), loop("y"), "description_changed t inputSchema.properties.p.title -M")
}

// chain has n definitions that each refer twice to the next, and then the last.
func chain(n int, last string) string {
	var definitions strings.Builder
	for i := range n {
		fmt.Fprintf(&definitions, `"d%d":{"properties":{"l":{"$ref":"#/$defs/d%d"},"r":{"$ref":"#/$defs/d%[2]d"}}},`, i, i+1)
	}
	return referring(`{"$ref":"#/$defs/d0"}`, fmt.Sprintf(`%s"d%d":%s`, &definitions, n, last))
}

func TestExponentiallySharedReferencesAreComparedOnce(t *testing.T) {
	changes := diff(t, parse(t, chain(5000, `{"maximum":9}`)), parse(t, chain(5000, `{"maximum":5}`)))
	if len(changes) != 1 || labels(changes...) != "B-" || !strings.HasSuffix(changes[0].Path, ".l.maximum") || len(changes[0].Path) > 512 {
		t.Errorf("got %+v", changes)
	}
}

func TestCyclesOfDifferentLengthsMeetTheBudget(t *testing.T) {
	const back = `{"$ref":"#/$defs/d0"}`
	changes := diff(t, parse(t, chain(500, back)), parse(t, chain(501, back)))
	if last := changes[len(changes)-1]; !strings.Contains(last.Summary, "too tangled") || labels(last) != "BM" {
		t.Errorf("got %s, %s", last.Summary, labels(last))
	}
}
