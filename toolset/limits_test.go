package toolset_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/toolset"
)

func TestPagesShareTheLimitOnValues(t *testing.T) {
	t.Parallel()
	page := func(name string) string {
		return response(`{"nextCursor":"c","tools":[{"name":"` + name + `","x":[` + strings.Repeat("0,", 600_000) + `0]}]}`)
	}
	for _, saved := range []string{page("a") + "\n" + page("b"), "data: " + page("a") + "\n\ndata: " + page("b")} {
		if _, err := toolset.Parse([]byte(saved)); !errors.Is(err, toolset.ErrTooLarge) || !strings.Contains(err.Error(), "limit of 1000000") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAHugeSchemaIsOneChange(t *testing.T) {
	t.Parallel()
	for padding, want := range map[int]string{512<<10 - 100: "range widened", 512 << 10: "schema changed, and is too large to compare in full"} {
		list := func(most string) *toolset.List {
			return parse(t, withInput(`{"properties":{"p":{"maximum":`+most+`}},"title":"`+strings.Repeat("x", padding)+`"}`))
		}
		if changes := diff(t, list("1"), list("2")); len(changes) != 1 || changes[0].Summary != want {
			t.Errorf("%d bytes: %d changes, the first %q", padding, len(changes), changes[0].Summary)
		}
	}
}

func TestChangesAreNeverFarLongerThanTheLists(t *testing.T) {
	t.Parallel()
	// Each of the positions is compared with the one long schema.
	before := parse(t, withInput(`{"properties":{"p":{"items":{"title":"`+strings.Repeat("x", 100_000)+`"}}}}`))
	after := parse(t, withInput(`{"properties":{"p":{"items":[`+strings.Repeat("{},", 39)+`{"type":"string"}]}}}`))
	changes, size := diff(t, before, after), 0
	for _, change := range changes {
		size += len(change.Before) + len(change.After)
	}
	if size > 1<<20+200_000 || labels(changes...) != "BM" {
		t.Errorf("%d bytes, labels %s", size, labels(changes...))
	}
}

func TestTangledToolsLeaveAPlainOneItsDiff(t *testing.T) {
	t.Parallel()
	list := func(n int) *toolset.List {
		tangled := strings.Trim(chain(2000+n, `{"$ref":"#/$defs/d0"}`), "[]")
		return parse(t, fmt.Sprintf(`[%s{"name":"z","inputSchema":{"maxProperties":%d}}]`, strings.Repeat(tangled+",", 5), n))
	}
	changes := diff(t, list(1), list(2))
	if last := changes[len(changes)-1]; last.Summary != "range widened" || !strings.Contains(changes[len(changes)-2].Summary, "too tangled") {
		t.Errorf("%d changes, the last %q", len(changes), last.Summary)
	}
}

func TestChangesBeyondTheLimitKeepTheirLabels(t *testing.T) {
	var parameters []string
	for i := range 12_000 {
		parameters = append(parameters, fmt.Sprintf(`"p%d":{}`, i))
	}
	changes := diff(t, parse(t, withInput(`{"properties":{"z":{}}}`)), parse(t, withInput(`{"properties":{`+strings.Join(parameters, ",")+`}}`)))
	if last := changes[len(changes)-1]; len(changes) != 10_001 || labels(last) != "BM" {
		t.Errorf("%d changes, the last %+v", len(changes), last)
	}
}
