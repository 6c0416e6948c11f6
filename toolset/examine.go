package toolset

import "github.com/mcplookout/lookout/internal/canon"

// examination is all that takes the tools' trees to work out, so that each is parsed for it once.
type examination struct {
	surface        surface
	fingerprints   Fingerprints
	defects, notes []Issue
}

func (l *List) examine() *examination {
	in := inspector{names: make(map[string]int, len(l.tools))}
	var names, schemas byName
	shown := newSurface(l.instructions)
	for i, tool := range l.tools {
		entry, _ := canon.Parse(tool.JSON) // it has parsed before
		entry = entry.Unfolded()
		in.tool(i, entry)
		names.add(i, entry, nameElement)
		schemas.add(i, entry, schemaElement)
		shown.add(i, entry)
	}
	none := Fingerprint{Err: ErrIncomplete}
	e := &examination{shown, Fingerprints{none, none, none}, in.defects, in.notes}
	if !l.incomplete {
		e.fingerprints = Fingerprints{names.fingerprint(), schemas.fingerprint(), shown.fingerprint()}
	}
	return e
}
