package stored

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// unpromised names the members whose values may differ: wording, and what depends on the day of asking.
var unpromised = []string{"message", "summary", "untrusted_summary", "notice", "notes", "stale", "computed_at", "grade", "trust"}

func requireKept(t *testing.T, what string, then, now []byte) {
	t.Helper()
	var before, after any
	testbed.Check(json.Unmarshal(then, &before))
	testbed.Check(json.Unmarshal(now, &after))
	for _, loss := range losses(what+" ", before, after) {
		t.Error(loss)
	}
}

// losses lists where a JSON value no longer says what it did. An object may have gained members.
func losses(place string, then, now any) (lost []string) {
	switch then := then.(type) {
	case map[string]any:
		if now, ok := now.(map[string]any); ok {
			for name, value := range then {
				if slices.Contains(unpromised, name) {
					continue
				}
				if current, ok := now[name]; ok {
					lost = append(lost, losses(place+"."+name, value, current)...)
				} else {
					lost = append(lost, place+"."+name+" is gone")
				}
			}
			return lost
		}
	case []any:
		if now, ok := now.([]any); ok && len(now) == len(then) {
			for i := range then {
				lost = append(lost, losses(fmt.Sprintf("%s[%d]", place, i), then[i], now[i])...)
			}
			return lost
		}
	default:
		if then == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", place, then, now)}
}

func TestLossesAreFound(t *testing.T) {
	var then any
	testbed.Check(json.Unmarshal([]byte(`{"runs":[{"id":1,"reason":null}],"message":"a"}`), &then))
	for text, want := range map[string]int{
		`{"runs":[{"id":1,"reason":null,"new":2}],"message":"b"}`: 0,
		`{"runs":[{"id":2,"reason":null}]}`:                       1,
		`{"runs":[{"id":[1]}]}`:                                   2,
		`{"runs":[]}`:                                             1,
		`{"runs":[{"id":1,"reason":null},{}]}`:                    1,
		`null`:                                                    1,
	} {
		var now any
		testbed.Check(json.Unmarshal([]byte(text), &now))
		if lost := losses("", then, now); len(lost) != want {
			t.Errorf("%s loses %q, want %d losses", text, lost, want)
		}
	}
}
