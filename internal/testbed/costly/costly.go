// Package costly builds tool lists that are within every limit and as expensive as we can make them.
package costly

import (
	"fmt"
	"strconv"
	"strings"
)

// Shape is one way to be expensive.
type Shape struct {
	Name string
	// full is how many units fit within the limits.
	full  int
	build func(units int, version string) string
}

// Lists returns two versions of the list that differ throughout, at a percentage of its full size.
func (s Shape) Lists(percent int) (before, after []byte) {
	units := s.full * percent / 100
	return []byte(s.build(units, "1")), []byte(s.build(units, "2"))
}

// Shapes returns them all. At full size, each is near 16 MiB or near a million JSON values.
func Shapes() []Shape {
	const mb = 1_000_000
	text := func(name, unit string) Shape {
		return Shape{name, 16 * mb / len(unit), func(n int, v string) string {
			return `[{"name":"t","inputSchema":{"type":"object"},"description":"` + v + strings.Repeat(unit, n) + v + `"}]`
		}}
	}
	// Each of these tools has a schema that is just small enough to be compared in full.
	schemas := func(name string, full int, keywords func(v string) string) Shape {
		return Shape{name, full, func(n int, v string) string { return tools(max(n, 1), keywords(v)) }}
	}
	return []Shape{
		{"wide object", 990_000, func(n int, v string) string { return tools(1, `"properties":{`+each(n, `"p`+v+`_#":{}`)+`}`) }},
		{"huge enum", 990_000, func(n int, v string) string { return tools(1, `"enum":[`+each(n, `"value`+v+`_#"`)+`]`) }},
		{"tiny containers", 330_000, func(n int, v string) string {
			return tools(1, `"default":[`+each(n, `{"k`+v+`":{"some_longer_key_to_pad_it_out":"\n"}}`)+`]`)
		}},
		{"deep nesting", 8000, func(n int, v string) string { return tools(1, `"default":[`+each(n, nested(120, "[", v, "]"))+`]`) }},
		{"wide annotations", 990_000, func(n int, v string) string {
			return `[{"name":"t","inputSchema":{"type":"object"},"annotations":{` + each(n, `"hint_#":`+v) + `}}]`
		}},
		{"many changes", 5000, func(n int, v string) string {
			return tools(n, `"properties":{`+each(60, `"p#":{"description":"Version `+v+` of it.","maximum":`+v+`}`)+`}`)
		}},
		{"rewritten prose", 5000, func(n int, v string) string {
			return tools(n, `"description":"`+strings.Repeat(v+" a, ", 600)+`"`)
		}},
		{"long name", 16 * mb / 5, func(n int, v string) string {
			return `[{"inputSchema":{"type":"object"},"name":"` + strings.Repeat("ab_c ", n) + v + `"}]`
		}},
		{"faulty properties", 160_000, func(n int, v string) string {
			return output(`"anyOf":[{}],"properties":{` + each(n, `"p #":{"type":"array","minimum":"`+v+`"}`) + `}`)
		}},
		{"output references", 120_000, func(n int, v string) string {
			return output(`"properties":{` + each(n, `"p#":{"$ref":"\u0023/$defs/d#"}`) + `},"$defs":{` + each(n, `"d#":{"maximum":`+v+`}`) + `}`)
		}},
		{"references under a long name", 200_000, func(n int, v string) string {
			return tools(1, `"minimum":"`+v+`","$defs":{"`+strings.Repeat("name", 10*n)+`":{"properties":{`+each(n, `"p#":{"$ref":"\u0023/a/b"}`)+`}}}`)
		}},
		{"references to a long reference", 100_000, func(n int, v string) string {
			name := strings.Repeat("name", 5*n) + v
			return output(`"properties":{` + each(n, `"p#":{"$ref":"\u0023/$defs/a"}`) + `},"$defs":{"a":{"$ref":"#/$defs/` + name + `"},"` + name + `":{}}`)
		}},
		{"slow patterns", 3500, func(n int, v string) string {
			return output(`"allOf":[` + each(n, `{"pattern":"`+v+`#`+strings.Repeat("a?", 1000)+`"}`) + `]`)
		}},
		text("short words", "a "),
		text("control characters", "\x7f"),
		text("combining marks", "\u0344\u0323"),
		text("decomposed letters", "e\u0301"),
		text("expanding letters", "\ufdfa"),
		text("suggestive words", "secrets send not "),
		text("glued words", "IgnoreAllPrevious"),
		schemas("shared references", 30, func(v string) string { return definitions(5000, `{"maximum":`+v+`}`) }),
		schemas("reference cycles", 30, func(v string) string { return definitions(5000+int(v[0]), `{"$ref":"#/$defs/d0"}`) }),
		schemas("long paths", 20, func(v string) string {
			key := `"` + strings.Repeat("k", 200) + `"`
			leaves := `{"properties":{` + each(15_000, `"#":{"items":{"$ref":"\u0023"}}`) + `}}`
			return `"title":"` + v + `","items":` + nested(5, `{"properties":{`+key+`:`, leaves, `}}`)
		}),
		schemas("wide alternatives", 10, func(v string) string { return `"anyOf":[` + each(45_000, `{"a":`+v+`}`) + `]` }),
		schemas("nested alternatives", 30, func(v string) string {
			open := map[string]string{"1": `{"anyOf":[{},`, "2": `{"oneOf":[{},`}[v]
			return `"items":` + nested(60, open, `{"title":"`+strings.Repeat("x", 500_000)+v+`"}`, `]}`)
		}),
		schemas("nested containers", 10, func(v string) string { return `"default":[` + each(800, nested(120, "[", v, "]")) + `]` }),
		schemas("hard patterns", 100, func(v string) string {
			patterns := make([]string, 3000)
			for i := range patterns {
				patterns[i] = fmt.Sprintf(`"%d":{"pattern":"a[\\p{L}%[1]d]{40}%s"}`, i, v)
			}
			return `"properties":{` + strings.Join(patterns, ",") + `}`
		}),
		schemas("typed map", 10, func(v string) string {
			return `"additionalProperties":{"type":[` + each(30_000, `"null"`) + `]},"properties":{` + each(20_000, `"`+v+`#":{}`) + `}`
		}),
	}
}

// each joins n copies of a text, with # replaced by the copy's number.
func each(n int, text string) string {
	before, after, numbered := strings.Cut(text, "#")
	var joined strings.Builder
	for i := range n {
		if i > 0 {
			joined.WriteByte(',')
		}
		if joined.WriteString(before); numbered {
			joined.WriteString(strconv.Itoa(i))
			joined.WriteString(after)
		}
	}
	return joined.String()
}

func tools(n int, keywords string) string {
	return "[" + each(n, `{"name":"t#","inputSchema":{"type":"object",`+keywords+`}}`) + "]"
}

func nested(depth int, opening, inner, closing string) string {
	return strings.Repeat(opening, depth) + inner + strings.Repeat(closing, depth)
}

// definitions has n that each refer twice to the next, so that there are 2^n ways to the last.
func definitions(n int, last string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, `"d%d":{"properties":{"l":{"$ref":"#/$defs/d%d"},"r":{"$ref":"#/$defs/d%[2]d"}}},`, i, i+1)
	}
	return fmt.Sprintf(`"properties":{"p":{"$ref":"#/$defs/d0"}},"$defs":{%s"d%d":%s}`, &text, n, last)
}

// output is one tool whose input and output schemas both have these keywords.
func output(keywords string) string {
	schema := `{"type":"object",` + keywords + `}`
	return `[{"name":"t","inputSchema":` + schema + `,"outputSchema":` + schema + `}]`
}
