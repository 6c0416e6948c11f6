package report

import (
	"bytes"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset"
)

// Shown is a tool, a prompt, a resource template or instructions, as the server sent it.
type Shown struct {
	toolset.Tool
	Part toolset.Part
	// Position counts within the part. Path is that of hygiene findings, such as initialize.prompts[2].
	Position int
	Path     string
}

// AlsoShown lists what a server shows beside its first list of tools and its instructions: prompts,
// resource templates, and whatever is different under initialize. It is not screened.
func AlsoShown(list *toolset.List) (entries []Shown) {
	for i, view := range list.Views() {
		prefix := ""
		if i > 0 {
			prefix = string(view.Handshake()) + "."
		}
		if text := view.Instructions(); text != list.Instructions() && text != "" {
			entries = append(entries, Shown{Tool: toolset.Tool{Name: "instructions", Description: text}, Part: toolset.Tools, Path: prefix + "instructions"})
		}
		for _, part := range [...]toolset.Part{toolset.Tools, toolset.Prompts, toolset.Templates} {
			if i == 0 && part == toolset.Tools {
				continue
			}
			inFirst := map[string][]byte{}
			for _, entry := range list.Entries(part) {
				inFirst[entry.Name] = entry.JSON
			}
			for position, entry := range view.Entries(part) {
				if i == 0 || !bytes.Equal(inFirst[entry.Name], entry.JSON) {
					entries = append(entries, Shown{entry, part, position, canon.IndexPath(prefix+part.Key(), position)})
				}
			}
		}
	}
	return entries
}

// entriesOf gives the tools, which have no path, and then the rest.
func entriesOf(list *toolset.List) []Shown {
	entries := make([]Shown, list.Len())
	for i, tool := range list.Tools() {
		entries[i] = Shown{Tool: tool, Part: toolset.Tools, Position: i}
	}
	return append(entries, AlsoShown(list)...)
}
