package toolset

import (
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/message"
)

// examination is all that takes the tools' trees to work out, so that each is parsed for it once.
type examination struct {
	// instructions and shown are the canonical text of what a model is shown.
	instructions []byte
	shown        map[Part]projected

	fingerprints Fingerprints
	// digest covers the fingerprints, and which parts are missing.
	digest string
	faults []message.Fault
	notes  []Issue
}

func (l *List) examine() *examination {
	in := inspector{names: make(map[string]int, len(l.tools)), counts: map[faultClass]int{}}
	var names, schemas byName
	var tools projected
	instructions, err := l.instructions.AppendCanonical(nil)
	if err != nil {
		tools.err = notCanonical("instructions", err)
	}
	for i, tool := range l.tools {
		entry, _ := canon.Parse(tool.JSON) // it has parsed before
		entry = entry.Unfolded()
		in.tool(i, entry)
		names.add(i, entry, nameElement)
		schemas.add(i, entry, schemaElement)
		tools.add(Tools, i, entry)
	}
	none := Fingerprint{Err: ErrIncomplete}
	e := &examination{instructions: instructions, shown: map[Part]projected{Tools: tools}, faults: in.faults, notes: in.notes}
	if e.fingerprints = (Fingerprints{none, none, none, none}); !l.incomplete {
		e.fingerprints = Fingerprints{Toolset: names.fingerprint(), Schema: schemas.fingerprint(), Surface: surfaceFingerprint(instructions, tools)}
	}

	summary := []byte(e.fingerprints.Surface.Digest)
	for _, part := range promptParts {
		var shown projected
		for i, item := range l.Entries(part) {
			entry, _ := canon.Parse(item.JSON) // it has parsed before
			shown.add(part, i, entry.Unfolded())
		}
		e.shown[part] = shown
		summary = fmt.Append(summary, " ", l.parts[part].status, " ", digestOfArray(nil, shown.sorted(), "").Digest)
	}
	e.fingerprints.Prompts, e.digest = l.promptsFingerprint(e.shown[Prompts], e.shown[Templates]), canon.Digest(summary)
	return e
}
