package toolset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Comparison is all that differs between two lists, and all that could not be compared.
type Comparison struct {
	Changes []Change
	Gaps    []Gap
}

// Complete reports whether an empty Changes means that the server is unchanged.
func (c Comparison) Complete() bool { return !slices.ContainsFunc(c.Gaps, Gap.Blocks) }

// GapReason is the stable name of why something was not compared. More may be added.
type GapReason string

// The reasons.
const (
	// NotRead means that the probe asked for it and did not get all of it.
	NotRead GapReason = "not_read"
	// NotPinned means that the earlier list lacks it, and that it differs from what that list has.
	NotPinned GapReason = "not_pinned"
	// NotRecorded means that one of the two is a file that says nothing of it.
	NotRecorded GapReason = "not_recorded"
	// NotOffered means that the server now refuses 2026-07-28, and so shows nothing under it.
	NotOffered GapReason = "not_offered"
)

// Gap is something that was not compared. It holds none of the server's text.
type Gap struct {
	// Part is Tools for all that is shown under Handshake.
	Part Part `json:"part"`
	// Handshake is set if the gap is under only one of two.
	Handshake Handshake `json:"handshake,omitempty"`
	Reason    GapReason `json:"reason"`
}

// Blocks reports whether the gap may hide a change from something that was meant to be held to.
func (g Gap) Blocks() bool { return g.Reason == NotRead || g.Reason == NotPinned }

// String describes the gap in a sentence without a full stop.
func (g Gap) String() string {
	subject := "the " + g.Part.Noun() + "s" + g.Handshake.Suffix()
	switch g.Reason {
	case NotRead:
		return subject + " could not be read in full"
	case NotPinned:
		return subject + " were not pinned, so they cannot be shown to be unchanged"
	case NotOffered:
		return "the server no longer works" + g.Handshake.Suffix()
	default:
		return subject + " were not compared, since one of the two lists has no record of them"
	}
}

// Suffix returns " under initialize" or the like, to follow a phrase, and "" for no handshake.
func (h Handshake) Suffix() string {
	if h == "" {
		return ""
	}
	return " under " + string(h)
}

// Compare is Diff for all that two lists hold: prompts and resource templates too, under each
// handshake. A view is compared with the earlier view of its own handshake; one that the server did
// not offer before is compared with the one that it did. To drop initialize is a change that breaks
// callers. Clients that lose 2026-07-28 fall back, so its view is compared with what they get then.
// The errors are Diff's.
func Compare(before, after *List) (Comparison, error) {
	if err := checkComparable(before, after); err != nil {
		return Comparison{}, err
	}
	var changes [][]Change
	var partGaps [][]Gap
	var viewGaps []Gap
	var removed []Change
	for _, h := range [...]Handshake{Modern, Legacy} {
		was, wasStatus := before.under(h)
		is, isStatus := after.under(h)
		if after.handshake == "" && h == cmp.Or(before.handshake, Modern) {
			is = after
		}
		if was != nil && was.statusOf(Tools) == unread {
			was, wasStatus = nil, unread
		}
		if is != nil && is.statusOf(Tools) == unread {
			is, isStatus = nil, unread
		}
		if was != nil && isStatus == refused {
			if h == Legacy {
				removed = []Change{{Kind: HandshakeRemoved, Summary: "initialize is now refused, so clients without 2026-07-28 cannot connect", BreaksCallers: true}}
				continue
			}
			is, viewGaps = after, append(viewGaps, Gap{Tools, h, NotOffered})
		}
		if is == nil {
			if reason := whyMissing(isStatus, was != nil); reason != "" && (reason != NotRecorded || !was.Alike(before)) {
				viewGaps = append(viewGaps, Gap{Tools, h, reason})
			}
			continue
		}
		found, gaps := compareViews(cmp.Or(was, before), is, h)
		// A second view that nobody saw before may have differed from the first all along.
		if was == nil && wasStatus != refused && is != after && !is.Alike(after) {
			found, gaps = nil, addUnpinned(gaps, found, h)
		}
		changes, partGaps = append(changes, found), append(partGaps, gaps)
	}
	twoViews := before.other != nil || after.other != nil
	return Comparison{slices.Insert(mergeChanges(changes, twoViews), 0, removed...), append(mergeGaps(partGaps, twoViews), viewGaps...)}, nil
}

// whyMissing is empty for a view whose absence from the later list is no news.
func whyMissing(now status, wasRead bool) GapReason {
	switch {
	case now == unread, wasRead && now == unanswered:
		return NotRead
	case !wasRead:
		return ""
	}
	return NotRecorded
}

// addUnpinned adds a gap for each part that has changes.
func addUnpinned(gaps []Gap, changes []Change, h Handshake) []Gap {
	for _, change := range changes {
		if gap := (Gap{cmp.Or(change.Part, Tools), h, NotPinned}); !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

func compareViews(before, after *List, h Handshake) (changes []Change, gaps []Gap) {
	d := newDiffer(before, after)
	if before.Fingerprints().Surface.Digest != after.Fingerprints().Surface.Digest {
		d.surfaces(before, after)
	}
	for _, part := range promptParts {
		switch was, is := before.statusOf(part), after.statusOf(part); {
		case was == read && is == read:
			d.entries(part, before.examined().shown[part].texts, after.examined().shown[part].texts)
		case was == unrecorded || is == unrecorded:
			if was == unread || is == unread || len(before.Entries(part))+len(after.Entries(part)) > 0 {
				gaps = append(gaps, Gap{part, h, NotRecorded})
			}
		case is == unread:
			gaps = append(gaps, Gap{part, h, NotRead})
		default:
			gaps = append(gaps, Gap{part, h, NotPinned})
		}
	}
	for i := range d.changes {
		d.changes[i].Handshake = h
	}
	return d.changes, gaps
}

// merge joins what was found under each handshake. What was found under both is given once, and
// keeps no handshake; nor does anything if there is only one.
func merge[T any](perView [][]T, twoViews bool, handshake func(*T) *Handshake, identify func(T) string) []T {
	merged := []T{}
	open := map[string][]int{}
	for view, found := range perView {
		for _, item := range found {
			if !twoViews {
				*handshake(&item) = ""
			}
			if len(perView) > 1 {
				id := identify(item)
				if view == 0 {
					open[id] = append(open[id], len(merged))
				} else if twins := open[id]; len(twins) > 0 {
					*handshake(&merged[twins[0]]), open[id] = "", twins[1:]
					continue
				}
			}
			merged = append(merged, item)
		}
	}
	return merged
}

func mergeGaps(perView [][]Gap, twoViews bool) []Gap {
	return merge(perView, twoViews, func(g *Gap) *Handshake { return &g.Handshake }, func(g Gap) string { return fmt.Sprint(g.Part, g.Reason) })
}

func mergeChanges(perView [][]Change, twoViews bool) []Change {
	changes := merge(perView, twoViews, func(c *Change) *Handshake { return &c.Handshake }, func(c Change) string {
		return fmt.Sprintf("%s %s %q %q %q %t %t %s\n%s", c.Kind, c.Part, c.Tool, c.Path, c.Summary, c.BreaksCallers, c.AffectsModel, c.Before, c.After)
	})
	if len(perView) > 1 {
		slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Part, b.Part), strings.Compare(a.Tool, b.Tool)) })
	}
	return changes
}
