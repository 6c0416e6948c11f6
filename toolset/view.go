package toolset

import (
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
)

// Handshake is a way to begin talking to a server. A server can show each another list.
type Handshake string

// The handshakes.
const (
	Modern Handshake = "2026-07-28" // server/discover
	Legacy Handshake = "initialize" // every earlier revision
)

func (h Handshake) other() Handshake {
	if h == Modern {
		return Legacy
	}
	return Modern
}

// Part is one of the things that a server lists.
type Part string

// The parts. The instructions go with the tools.
const (
	Tools     Part = "tools"
	Prompts   Part = "prompts"
	Templates Part = "resource_templates"
)

// promptParts are the parts under the prompts fingerprint.
var promptParts = [...]Part{Prompts, Templates}

// Key returns the field that holds the part in a list result, and in a saved list.
func (p Part) Key() string {
	if p == Templates {
		return "resourceTemplates"
	}
	return string(p)
}

// Fields returns those of an entry that are fingerprinted and compared. The caller must not change them.
func (p Part) Fields() []string { return shapeOf(p).Fields() }

// Noun returns what one entry of the part is called.
func (p Part) Noun() string {
	switch p {
	case Prompts:
		return "prompt"
	case Templates:
		return "resource template"
	default:
		return "tool"
	}
}

// status says whether a list holds a part or a view, and if not, why. The saved form spells some.
type status string

const (
	unrecorded status = ""            // the file says nothing of it
	read       status = "read"        // it is there
	same       status = "same"        // a view that repeats the first
	unread     status = "unread"      // the server has it, and it could not be read in full
	unanswered status = "unanswered"  // the handshake drew a fault, so the server may have it
	refused    status = "not_offered" // the server refused the handshake
)

// Handshake returns the handshake under which the list was read, or "" if it is unknown.
func (l *List) Handshake() Handshake { return l.handshake }

// Views returns the list under each handshake that gave one. The first is l itself, which is under
// 2026-07-28 where that works. The second is for reading: only l can be saved or compared whole.
func (l *List) Views() []*List {
	if l.other == nil {
		return []*List{l}
	}
	return []*List{l, l.other}
}

// Handshakes returns that of each view, and none if they are unknown.
func (l *List) Handshakes() (handshakes []Handshake) {
	for _, view := range l.Views() {
		if view.handshake != "" {
			handshakes = append(handshakes, view.handshake)
		}
	}
	return handshakes
}

// under returns the view of one handshake, or why there is none.
func (l *List) under(h Handshake) (*List, status) {
	switch {
	case l.handshake == h:
		return l, read
	case l.other != nil:
		return l.other, read
	}
	return nil, l.otherStatus
}

// Entries returns the tools, prompts or resource templates in the order sent, and none for a part
// that is not Known. The caller must change neither the slice nor their JSON.
func (l *List) Entries(part Part) []Tool {
	if part == Tools {
		return l.tools
	}
	return l.parts[part].entries
}

// Known reports whether the list holds all of a part, which may be nothing.
func (l *List) Known(part Part) bool {
	if part == Tools {
		return !l.incomplete
	}
	return l.parts[part].status == read
}

// statusOf counts a part that has no canonical form as unread, since it cannot be compared.
func (l *List) statusOf(part Part) status {
	if l.examined().shown[part].err != nil {
		return unread
	}
	if part == Tools {
		return read
	}
	return l.parts[part].status
}

// Alike reports whether two views show the same, as far as they were read.
func (l *List) Alike(other *List) bool { return l.viewDigest() == other.viewDigest() }

func (l *List) viewDigest() string { return l.examined().digest }

// Digest is the same for two lists that show the same under each handshake, and lack the same parts.
// Unlike a fingerprint, it may differ between versions of Lookout.
func (l *List) Digest() string {
	text := fmt.Append(nil, l.handshake, " ", l.viewDigest(), " ")
	if l.other != nil {
		return canon.Digest(text, []byte(l.other.viewDigest()))
	}
	return canon.Digest(text, []byte(l.otherStatus))
}

// Unread lists what the server has and the list lacks.
func (l *List) Unread() []Gap {
	var perView [][]Gap
	for _, view := range l.Views() {
		var gaps []Gap
		for _, part := range [...]Part{Tools, Prompts, Templates} {
			if view.statusOf(part) == unread {
				gaps = append(gaps, Gap{Part: part, Handshake: view.handshake, Reason: NotRead})
			}
		}
		perView = append(perView, gaps)
	}
	gaps := mergeGaps(perView, l.other != nil)
	if l.otherStatus == unread {
		gaps = append(gaps, Gap{Part: Tools, Handshake: l.handshake.other(), Reason: NotRead})
	}
	return gaps
}

// Filled returns the list with what could not be read taken from an earlier one, so that a change
// across a faulty run is still seen. It returns l itself if there is nothing to take.
func (l *List) Filled(earlier *List) *List {
	if earlier == nil || earlier.handshake == "" || l.handshake == "" || l.otherStatus != unanswered && len(l.Unread()) == 0 {
		return l
	}
	views, filled, otherStatus := map[Handshake]*contents{}, false, l.otherStatus
	for _, h := range [...]Handshake{Modern, Legacy} {
		is, why := l.under(h)
		was, wasWhy := earlier.under(h)
		if was != nil && was.statusOf(Tools) == unread {
			was = nil
		}
		switch {
		case was != nil && (why == unread || why == unanswered || is != nil && is.statusOf(Tools) == unread):
			views[h], filled = was.contents(), true
		case wasWhy == refused && (why == unread || why == unanswered):
			otherStatus, filled = refused, true
		case is != nil:
			if views[h] = is.contents(); wasWhy == refused {
				was = earlier // as Compare has it
			}
			for _, part := range promptParts {
				if was != nil && is.statusOf(part) == unread && was.statusOf(part) == read {
					views[h].parts[part], filled = was.contents().parts[part], true
				}
			}
		}
	}
	if !filled {
		return l
	}
	first := views[l.handshake]
	first.otherStatus = otherStatus
	if len(views) == 2 {
		first = views[Modern]
		first.other, first.otherStatus = views[Legacy], read
	}
	first.profile = l.profile
	return newList(*first)
}

// contents returns one view, without the other.
func (l *List) contents() *contents {
	values := func(entries []Tool) []canon.Value {
		parsed := make([]canon.Value, len(entries))
		for i, entry := range entries {
			parsed[i], _ = canon.Parse(entry.JSON) // it has parsed before
			parsed[i] = parsed[i].Folded()
		}
		return parsed
	}
	c := &contents{tools: values(l.tools), instructions: l.instructions, instructionsKnown: l.InstructionsKnown(),
		handshake: l.handshake, parts: map[Part]partContents{}}
	for part, held := range l.parts {
		c.parts[part] = partContents{held.status, values(held.entries)}
	}
	return c
}
