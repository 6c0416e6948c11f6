package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed/observatory"
)

func TestAHistoryGivesALargeChangesCountAndItsWeightiestFirst(t *testing.T) {
	o := observatory.New(t)
	server := o.Watch(tides, manyTools(30, "Old."))
	for _, list := range []string{manyTools(31, "Old."), manyTools(30, "New."), manyTools(32, "New."), manyTools(31, "Newer.")} {
		server.SetTools(list)
		o.Run(tides)
	}
	views := New(o.Ledger, People)
	history := must(views.History(t.Context(), HistoryQuery{Target: tides}))
	groups := history.Groups()
	if len(groups) != 1 || groups[0].Events[0].Kind != "tool_removed" || history.Events[0].Total != 32 || !strings.HasPrefix(groups[0].Extent(), "32 changes") {
		t.Fatalf("%+v", groups)
	}

	// Pages of any size give the same order, also when a run lands between two of them.
	var want []int64
	for _, limit := range []int{MaxEvents, 32, 11, 1} {
		var ids []int64
		for query := (HistoryQuery{Target: tides, Limit: limit}); ; {
			page := must(views.History(t.Context(), query))
			for _, e := range page.Events {
				ids = append(ids, e.ID)
			}
			if page.NextCursor == nil {
				break
			}
			if query.Cursor = *page.NextCursor; limit == 1 && len(ids) == 3 {
				server.SetTools(manyTools(31, "Newest."))
				o.Run(tides)
			}
		}
		if want == nil {
			want = ids
		}
		if !slices.Equal(ids, want) || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 1+31+2+32 {
			t.Errorf("pages of %d give %v, want %v", limit, ids, want)
		}
	}
}
