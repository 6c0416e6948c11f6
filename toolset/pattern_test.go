package toolset_test

import (
	"slices"
	"testing"

	"github.com/mcplookout/lookout/toolset"
)

func TestAPatternOrFormatBreaksCallersOnlyIfItRefusesMore(t *testing.T) {
	const no, may, yes = "does not break", "may break", "breaks"
	const uuid = `"pattern":"^[0-9a-fA-F]{8}-([0-9a-fA-F]{4}-){3}[0-9a-fA-F]{12}$"`
	verdict := func(before, after string) string {
		list := func(keywords string) *toolset.List { return parse(t, withInput(`{"properties":{"p":{`+keywords+`}}}`)) }
		changes := diff(t, list(before), list(after))
		switch {
		case len(changes) == 0:
			return "no change"
		case slices.ContainsFunc(changes, func(c toolset.Change) bool { return c.BreaksCallers && !c.MayBreak }):
			return yes
		case slices.ContainsFunc(changes, func(c toolset.Change) bool { return c.BreaksCallers }):
			return may
		}
		return no
	}
	// Each row has the verdicts there and back.
	for _, c := range [][4]string{
		{``, `"pattern":".*"`, no, no},
		{`"pattern":"[0-9]"`, `"pattern":"\\d"`, no, no},
		{`"format":"uri"`, `"format":"uri-reference"`, no, yes},
		{``, `"format":"textarea"`, no, no},
		{``, `"format":"email"`, yes, no},
		{`"format":"date"`, `"format":"date-time"`, yes, yes},
		{`"format":"email"`, `"format":"idn-email"`, no, yes},
		{`"pattern":"^[a-z]+$"`, `"pattern":"^[a-z0-9]+$"`, no, yes},
		{`"pattern":"^[a-z-]+$"`, `"pattern":"^(?!-)[a-z-]+$"`, may, no},
		{`"pattern":"a"`, `"pattern":7`, may, yes},
		{``, `"format":"jwt"`, may, no},

		// The other keywords limit what there is to refuse.
		{`"type":"integer"`, `"type":"integer","format":"date","pattern":"a"`, no, no},
		{`"enum":["ab","ac",1]`, `"enum":["ab","ac",1],"pattern":"^a"`, no, no},
		{`"enum":["ab","ba"]`, `"enum":["ab","ba"],"pattern":"^a"`, yes, no},
		{`"minLength":1`, `"minLength":1,"pattern":"[^]"`, no, no},
		{`"maxLength":3,"pattern":"^\\d+$"`, `"maxLength":3,"pattern":"^\\d{1,3}$"`, no, no},
		{`"format":"uuid"`, `"format":"uuid",` + uuid, no, no},
		{uuid, `"format":"uuid"`, no, no},
		{`"format":"date"`, `"format":"date","pattern":"^\\d{4}-\\d\\d-\\d\\d$"`, no, no},
		{`"format":"date-time"`, `"format":"date-time","pattern":"Z$"`, yes, no},
		{`"format":"email"`, `"format":"email","pattern":"^\\S+$"`, may, no},
		{`"format":"int32"`, `"format":"uint8"`, yes, no},
		{`"minimum":0,"maximum":9`, `"minimum":0,"maximum":9,"format":"int32"`, no, no},
		{`"not":{"pattern":"^a"}`, `"not":{"pattern":"^ab"}`, no, yes},
		{`"$ref":"a.json"`, `"$ref":"b.json"`, may, may},
	} {
		if there, back := verdict(c[0], c[1]), verdict(c[1], c[0]); there != c[2] || back != c[3] {
			t.Errorf("{%s} to {%s}: it %s, and back it %s; want %s and %s", c[0], c[1], there, back, c[2], c[3])
		}
	}
}
