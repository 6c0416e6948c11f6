package report

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/toolset"
)

// How many runes of untrusted text are shown.
const (
	maxLabel   = 64
	maxName    = 128
	maxRef     = 256
	maxURL     = 400
	maxPath    = 300
	maxBrief   = 300
	maxMessage = 700
	maxProse   = 2000
	// maxWhole is for one tool that was asked for, and for people.
	maxWhole = 100_000
)

// Finding is a hygiene signal. It draws the eye and claims nothing about intent.
type Finding struct {
	Rule    string `json:"rule"`
	Meaning string `json:"meaning"`
	Tool    string `json:"untrusted_tool,omitempty"`
	Path    string `json:"untrusted_path"`
	Offset  int    `json:"offset"`
}

func findingsOf(found []hygiene.Finding) (findings []Finding) {
	if len(found) == 0 {
		return nil
	}
	rules := hygiene.Rules()
	for _, f := range found {
		finding := Finding{Rule: f.Rule, Tool: text.Line(f.Tool, maxName), Path: text.Line(f.Path, maxPath), Offset: f.Offset}
		if i := slices.IndexFunc(rules, func(r hygiene.Rule) bool { return r.ID == f.Rule }); i >= 0 {
			finding.Meaning = rules[i].Description
		}
		findings = append(findings, finding)
	}
	return findings
}

// listFindings shows what a scan of a whole list found. A finding names its tool, unless the name is what was flagged.
func (v *Views) listFindings(found []hygiene.Finding) []Finding {
	findings := findingsOf(found)
	for i, f := range found {
		flagsName := func(o hygiene.Finding) bool { return o.Tool == f.Tool && strings.HasSuffix(o.Path, "].name") }
		if v.audience == Agents && slices.ContainsFunc(found, flagsName) {
			findings[i].Tool = ""
		}
	}
	return findings
}

const withheldPrefix = "[withheld: "

// withheld stands in the place of flagged text.
func withheld(found []hygiene.Finding) string { return withheldPrefix + found[0].Rule + "]" }

// screen is the one way by which untrusted text enters a view. It collects what was flagged.
type screen struct {
	reveal   bool
	findings []Finding
}

func (v *Views) screen() *screen { return &screen{reveal: v.audience == People} }

// hides notes what was found in a field, and reports whether the field must be withheld.
func (s *screen) hides(field string, found []hygiene.Finding) bool {
	for _, f := range findingsOf(first(found, 3)) {
		f.Tool, f.Path = "", field
		s.findings = append(s.findings, f)
	}
	return len(found) > 0 && !s.reveal
}

// text keeps line ends. All of the text is scanned, however little of it is shown.
func (s *screen) text(field, text string, most int) string {
	if found := hygiene.ScanText(text); s.hides(field, found) {
		return withheld(found)
	}
	return escaped(text, most)
}

func (s *screen) line(field, text string, most int) string {
	if found := hygiene.ScanText(text); s.hides(field, found) {
		return withheld(found)
	}
	return oneLine(text, most)
}

// name is line for an identifier, which can also be flagged for passing as another.
func (s *screen) name(field, name string, most int) string {
	if found := scanName(name); s.hides(field, found) {
		return withheld(found)
	}
	return oneLine(name, most)
}

// url reads the address as a model would: with its percent escapes undone.
func (s *screen) url(field, address string) string {
	decoded, err := url.QueryUnescape(address)
	if err != nil {
		decoded = strings.ReplaceAll(address, "%20", " ")
	}
	if found := scanWords(decoded); s.hides(field, found) {
		return withheld(found)
	}
	return oneLine(withoutCredential(address), maxURL)
}

// withoutCredential is for an address that a catalogue published with a key in it.
func withoutCredential(address string) string {
	if strings.ContainsAny(address, "@?") && readTarget(address).hadCredential {
		return redact.URL(address)
	}
	return address
}

// ShowName makes an untrusted name fit for this audience.
func (v *Views) ShowName(ref string) string { return v.screen().name("ref", ref, maxRef) }

// ShowURL is ShowName for an address.
func (v *Views) ShowURL(address string) string { return v.screen().url("endpoint_url", address) }

func escaped(content string, most int) string {
	return text.Cap(text.Escape(beginning(content, most)), most)
}

func oneLine(content string, most int) string { return text.Line(beginning(content, 8*most), most) }

// beginning spares escaping megabytes of which a few hundred runes are shown.
func beginning(content string, runes int) string { return text.Cap(content, runes+1) }

func scanName(name string) []hygiene.Finding {
	if found := hygiene.ScanTool(toolset.Tool{Name: strings.ToValidUTF8(name, "\ufffd")}); len(found) > 0 || !strings.ContainsAny(name, "./") {
		return found
	}
	return scanWords(name)
}

// scanWords reads an address or a ref as the words that it is made of. In running text the
// hygiene rules take either for a single word.
func scanWords(text string) []hygiene.Finding {
	return hygiene.ScanText(strings.Map(func(r rune) rune {
		if strings.ContainsRune("/.:?=&#@+", r) {
			return ' '
		}
		return r
	}, text))
}

// scanValue reads every key and string of a JSON value.
func scanValue(value canon.Value) []hygiene.Finding {
	return hygiene.ScanTool(toolset.Tool{JSON: []byte(`{"inputSchema":` + value.Raw() + "}")})
}
