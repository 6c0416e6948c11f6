package store

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/toolset"
)

// weight orders the events of one run for a reader who will not reach their end.
type weight int

const (
	omission weight = iota
	otherChange
	modelAffected
	callersBroken
	toolAddedOrRemoved
	notOfTools
	alarming
)

func weigh(e Event) weight {
	d := e.Detail
	switch kind := toolset.ChangeKind(e.Kind); {
	case e.Kind == EventChangesOmitted:
		return omission
	case e.Kind == string(x402.PayeeChanged), flagged(d.After):
		return alarming
	case d.BreaksCallers == nil || d.AffectsModel == nil:
		return notOfTools
	case kind == toolset.ToolAdded, kind == toolset.ToolRemoved, kind == toolset.HandshakeRemoved:
		return toolAddedOrRemoved
	case *d.BreaksCallers:
		return callersBroken
	case *d.AffectsModel:
		return modelAffected
	}
	return otherChange
}

// flagged scans a value as a schema is scanned: all of its keys and strings.
func flagged(value json.RawMessage) bool {
	return len(value) > 0 && len(hygiene.ScanTool(toolset.Tool{JSON: []byte(`{"inputSchema":` + string(value) + "}")})) > 0
}

// SortByWeight puts the weightiest events first. Of rewordings, those that add the most text lead.
func SortByWeight(events []Event) {
	if len(events) < 2 {
		return
	}
	type weighed struct {
		Event
		weight weight
		growth int
	}
	all := make([]weighed, len(events))
	for i, e := range events {
		if all[i] = (weighed{Event: e, weight: weigh(e)}); all[i].weight == modelAffected {
			all[i].growth = len(e.Detail.After) - len(e.Detail.Before)
		}
	}
	slices.SortStableFunc(all, func(a, b weighed) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(b.growth, a.growth))
	})
	for i := range all {
		events[i] = all[i].Event
	}
}
