package record

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAHugeChangeIsCutToWhereItDiffers(t *testing.T) {
	filler := strings.Repeat("é<", 1<<18)
	for name, c := range map[string]struct{ before, after, was, is string }{
		"small":     {`{"a":1}`, `{"a":2}`, `{"a":1}`, `{"a":2}`},
		"text":      {`"` + filler + `old` + filler + `"`, `"` + filler + `new` + filler + `"`, "old", "new"},
		"appended":  {`"short"`, `"short, and` + filler + `"`, `"short"`, "short, and"},
		"structure": {`["` + filler + `",1]`, `["` + filler + `",2]`, ",1]", ",2]"},
		"added":     {``, `{"new":"` + filler + `"}`, "", "new"},
	} {
		var before json.RawMessage
		if c.before != "" {
			before = []byte(c.before)
		}
		was, is := excerpts(before, []byte(c.after))
		if len(was) > maxEventValue || len(is) > maxEventValue || !json.Valid(is) || (was == nil) != (before == nil) ||
			!strings.Contains(string(was), c.was) || !strings.Contains(string(is), c.is) {
			t.Errorf("%s: %.300s became %.300s", name, was, is)
		}
	}
}
