package check

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/toolset"
)

// Messages are relayed to agents. These helpers are the only way by which a
// server's text, a tool's name or a JSON path, gets into one.

// safeName quotes an entry's name, unless the name itself trips a hygiene rule. The part is "" for a tool.
func safeName(part toolset.Part, name string) string {
	name = name[:min(len(name), 1024)]
	if trips(name) || len(hygiene.ScanTool(toolset.Tool{Name: name})) > 0 {
		return "a " + part.Noun() + " whose name is withheld"
	}
	quoted := `"` + text.Line(strings.ReplaceAll(name, `"`, `'`), 64) + `"`
	if part == "" {
		return quoted
	}
	return part.Noun() + " " + quoted
}

// safePath cuts a path before any key that is not a plain word, and back to its
// tool if its words trip a hygiene rule.
func safePath(path string) string {
	if before, _, quoted := strings.Cut(path, `["`); quoted {
		path = before + "[…]"
	}
	if trips(path) {
		path = path[:strings.IndexByte(path, ']')+1] + ".…"
	}
	return text.Line(path, 120)
}

// trips also reads an identifier as the words that it is made of.
func trips(text string) bool {
	words := strings.NewReplacer("_", " ", "-", " ", ".", " ").Replace(text)
	return len(hygiene.ScanText(text)) > 0 || words != text && len(hygiene.ScanText(words)) > 0
}

// safeLabel is for a fact that is untrusted text.
func safeLabel(content string, maxRunes int) string {
	if content = content[:min(len(content), 1024)]; trips(content) {
		return ""
	}
	return text.Line(content, maxRunes)
}

// safeURL quotes an address of the server's as one word.
func safeURL(address string) string {
	shown := safeLabel(address, 200)
	if shown == "" {
		return "an address that is withheld"
	}
	return `"` + strings.NewReplacer(" ", "%20", `"`, "%22").Replace(shown) + `"`
}

func canonicalName(tool toolset.Tool) string { return norm.NFC.String(tool.Name) }

func describeIssue(issue toolset.Issue) string {
	return safePath(issue.Path) + " " + issue.Message
}

func wrongKind(path string, got canon.Value, want canon.Kind) string {
	if !got.Exists() {
		return path + " is missing"
	}
	return fmt.Sprintf("%s is %s, not %s", path, got.Kind(), want)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// enumerate describes the first few items and counts the rest.
func enumerate[T any](items []T, most int, separator string, describe func(T) string) string {
	var parts []string
	for _, item := range items[:min(len(items), most)] {
		parts = append(parts, describe(item))
	}
	if len(items) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(parts, separator)
}
