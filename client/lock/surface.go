package lock

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/toolset"
)

// surface is all that a model is shown of a server, as toolset.List.Pinned writes it. It is nil if
// the server was not read.
type surface = json.RawMessage

// surfaceOf leaves out any of the values that the server repeats.
func surfaceOf(list *toolset.List, values *redact.Values) (surface, error) {
	text, err := list.Pinned()
	text, _ = values.RemoveJSON(text)
	return text, err
}

// valuesOf returns all that a server is given by its entry, as written and as resolved, but the
// program and the package, which the lock shows anyway.
func valuesOf(w *wanted, resolved []string) *redact.Values {
	e, values := w.entry, new(redact.Values)
	texts := append([]string{e.URL.String()}, resolved...)
	for _, setting := range slices.Concat(e.Headers, e.Env) {
		texts = append(texts, setting.Value.String())
	}
	first := len(texts)
	for i, word := range e.Command {
		texts = append(texts, word.String())
		if option := e.Command[max(i-1, 0)].String(); strings.HasPrefix(option, "-") && !strings.HasPrefix(word.String(), "-") {
			values.AddNamed(option, word.String())
		}
	}
	_, assigned := packages.Unwrap(texts[first:])
	for _, pair := range assigned {
		_, value, _ := strings.Cut(pair, "=")
		texts = append(texts, value)
	}
	for _, text := range texts {
		if text != w.shown.Program && text != w.shown.Package {
			values.AddUnknown(text)
		}
	}
	return values
}

func listOf(s surface) (*toolset.List, error) {
	list, err := toolset.Unmarshal(s)
	if err != nil {
		return nil, err
	}
	return list, list.Fingerprints().Surface.Err
}

func hasEntry(s surface, name string) bool {
	list, err := listOf(s)
	if err != nil {
		return false
	}
	for _, view := range list.Views() {
		for _, part := range []toolset.Part{toolset.Tools, toolset.Prompts, toolset.Templates} {
			if slices.ContainsFunc(view.Entries(part), func(entry toolset.Tool) bool { return entry.Name == name }) {
				return true
			}
		}
	}
	return false
}

// compareSurfaces takes values out of the locked side too, which may be from before they were known.
func compareSurfaces(locked, now surface, values *redact.Values) (toolset.Comparison, error) {
	locked, _ = values.RemoveJSON(locked)
	// Format 1 had another mark for an echoed value.
	if mark := []byte(redact.Mark); bytes.Contains(locked, mark) {
		locked, now = bytes.ReplaceAll(locked, mark, []byte(redact.Echoed)), bytes.ReplaceAll(now, mark, []byte(redact.Echoed))
	}
	was, err := toolset.Unmarshal(locked)
	if err != nil {
		return toolset.Comparison{}, err
	}
	is, err := toolset.Unmarshal(now)
	if err != nil {
		return toolset.Comparison{}, err
	}
	return toolset.Compare(was, is)
}

// filled returns now, with the parts that could not be read as they were locked.
func filled(now, locked surface) surface {
	is, err := toolset.Unmarshal(now)
	if err != nil {
		return now
	}
	was, _ := toolset.Unmarshal(locked) // It was validated with the lock.
	whole, err := is.Filled(was).Pinned()
	if err != nil {
		return now
	}
	return whole
}
