package report

import "encoding/json"

// MaxJSON is the most bytes that a view for agents takes as JSON. With a tool's text form beside it,
// an answer stays under 40 KB.
const MaxJSON = 27_000

// Abridges reports whether views are cut to MaxJSON for this audience.
func (v *Views) Abridges() bool { return v.audience == Agents }

// sizeOf counts as encoding/json writes by default, which spends six bytes on a < or an &.
func sizeOf(view any) int {
	encoded, _ := json.Marshal(view) // no view can fail
	return len(encoded)
}

// cut is one way to make a view smaller, and what the reader is told of it.
type cut struct {
	says  string
	apply func()
}

// shrink applies cuts in order until the view has at most room bytes, and lists them in leftOut.
func (v *Views) shrink(view any, spare int, leftOut *[]string, cuts ...cut) {
	if v.audience == People {
		return
	}
	size := sizeOf(view)
	for _, c := range cuts {
		if size <= spare {
			return
		}
		if c.apply(); sizeOf(view) < size {
			*leftOut = append(*leftOut, c.says)
		}
		size = sizeOf(view)
	}
}

// page is the room that a view has left for the items of its list.
type page struct {
	spare   int
	bounded bool
	used    bool
}

func (v *Views) pageAfter(view any) *page {
	const cursorAndNote = 300
	return &page{spare: MaxJSON - cursorAndNote - sizeOf(view), bounded: v.audience == Agents}
}

// takes reports whether there is room for the item. There always is for the first, so that paging
// ends; the caps on an item's text see to it that it fits.
func (p *page) takes(item any) bool {
	if !p.bounded {
		return true
	}
	p.spare -= sizeOf(item) + len(",")
	fits := p.spare >= 0 || !p.used
	p.used = true
	return fits
}
