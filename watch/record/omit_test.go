package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/store"
)

func TestTheValuesOfARunsChangesAreBounded(t *testing.T) {
	filler, changes := strings.Repeat("word ", 600), make([]store.Event, 400)
	for i := range changes {
		changes[i].Detail = store.EventDetail{Before: fmt.Appendf(nil, `"%sold"`, filler), After: fmt.Appendf(nil, `"%snew"`, filler), BreaksCallers: new(i == 399), AffectsModel: new(true)}
	}
	boundValues(changes)
	total := 0
	for i, change := range changes {
		d := change.Detail
		if total += len(d.Before) + len(d.After); !strings.HasSuffix(string(d.Before), `old"`) || !strings.HasSuffix(string(d.After), `new"`) {
			t.Fatalf("change %d no longer shows what differs: %s", i, d.After)
		}
	}
	if total > maxRunValues+len(changes)*2*briefLength || len(changes[399].Detail.After) < len(filler) {
		t.Errorf("%d bytes are kept, and of the weightiest %s", total, changes[399].Detail.After)
	}
}
