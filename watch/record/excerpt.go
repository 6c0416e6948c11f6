package record

import (
	"encoding/json"
	"strings"
)

const (
	// maxEventValue bounds each side of a change, since a page reads many events. WholeChange gives all of it.
	maxEventValue = 16 << 10
	// An excerpt is short enough to stay within that bound however JSON escapes it.
	excerptLength = maxEventValue / 8
	excerptLead   = 200
)

// excerpts returns the two sides of a change. If either is too large, both become strings that
// show where they first differ.
func excerpts(before, after json.RawMessage) (json.RawMessage, json.RawMessage) {
	if len(before) <= maxEventValue && len(after) <= maxEventValue {
		return before, after
	}
	return aroundDifference(before, after, excerptLead, excerptLength)
}

// aroundDifference cuts both sides to a length, from a little before where they first differ.
func aroundDifference(before, after json.RawMessage, lead, length int) (json.RawMessage, json.RawMessage) {
	was, is := textOf(before), textOf(after)
	same := 0
	for same < min(len(was), len(is)) && was[same] == is[same] {
		same++
	}
	from := max(0, same-lead)
	if before != nil {
		before = excerpt(was, from, length)
	}
	if after != nil {
		after = excerpt(is, from, length)
	}
	return before, after
}

func textOf(value json.RawMessage) (text string) {
	if len(value) == 0 || value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func excerpt(text string, from, length int) json.RawMessage {
	to := min(len(text), from+length)
	part := strings.ToValidUTF8(text[from:to], "")
	if from > 0 {
		part = "…" + part
	}
	if to < len(text) {
		part += "…"
	}
	encoded, _ := json.Marshal(part) // a string cannot fail
	return encoded
}
