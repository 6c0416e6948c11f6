// Package hygiene looks through all that a server shows to a model for signs of text that is
// hidden from people or works against them. It is pure, and takes time linear in the text.
//
// A finding draws the eye and claims nothing about intent. No finding does not mean safe:
// patterns miss most paraphrases.
package hygiene

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene/internal/words"
	"github.com/mcplookout/lookout/toolset"
)

const (
	maxFindings  = 100
	maxPerTool   = 10
	maxNameRunes = 128
	maxKeyBytes  = 64
	maxPathRunes = 300
	// No word rule can match fewer bytes.
	shortestSignal = 10
	// Reading takes some 30 times a text's size in memory, so a long one is read in stretches, each
	// with a margin on both sides for the rules to look around in.
	stretchBytes, marginBytes = 64 << 10, 2 << 10
)

// Finding is one signal. Only Tool and Path can hold any of the server's text.
type Finding struct {
	Rule string `json:"rule"`
	// Tool is the name of the tool, prompt or template, escaped and capped. It is "" for the
	// instructions and for a name that itself reads as an instruction.
	Tool string `json:"tool"`
	// Path is a JSON path such as tools[2].inputSchema.properties.q.description. A key that is long
	// or has a finding is given by its position, as in properties[key 0]. It starts with
	// "initialize." for what is shown only under that second handshake, and with "superseded." for
	// what the run's list does not hold.
	Path string `json:"path"`
	// Offset counts bytes of UTF-8 from the start of the string or key.
	Offset int `json:"offset"`
}

// Scan reads the instructions and every tool, prompt and resource template under each handshake,
// and then what further lists add to those. A rule is reported once for a string, and at most
// ten findings for a tool. It stops at 100, so a result of that length may have left tools out:
// ScanTool tells about any one of them. A nil list has none.
func Scan(list *toolset.List, superseded ...*toolset.List) []Finding {
	if list == nil {
		return nil
	}
	s := newScanner()
	defer s.release()
	views := list.Views()
	all := slices.Concat(views, superseded)
	for i, view := range all {
		prefix := ""
		if i >= len(views) {
			prefix = "superseded."
		} else if i > 0 {
			prefix = string(view.Handshake()) + "."
		}
		s.view(view, prefix, all[:i])
	}
	return s.findings[:min(len(s.findings), maxFindings)]
}

// view passes over what the lists that were read before it hold too.
func (s *scanner) view(view *toolset.List, prefix string, before []*toolset.List) {
	if !slices.ContainsFunc(before, func(l *toolset.List) bool { return l.Instructions() == view.Instructions() }) {
		s.root, s.index, s.first, s.steps, s.aboutAttacks = prefix+"instructions", -1, len(s.findings), s.steps[:0], false
		s.text(view.Instructions())
	}
	for _, part := range [...]toolset.Part{toolset.Tools, toolset.Prompts, toolset.Templates} {
		read := map[string][]byte{}
		for _, list := range before {
			for _, entry := range list.Entries(part) {
				read[entry.Name] = entry.JSON
			}
		}
		for i, entry := range view.Entries(part) {
			if len(s.findings) < maxFindings && !bytes.Equal(read[entry.Name], entry.JSON) {
				s.root, s.index = prefix+part.Key(), i
				s.entry(entry, part.Fields())
			}
		}
	}
}

// ScanTool reads the name, the description and, in its JSON, the rest of one tool. Its paths start within the tool.
func ScanTool(tool toolset.Tool) []Finding { return ScanEntry(toolset.Tools, tool) }

// ScanEntry is ScanTool for an entry of any part.
func ScanEntry(part toolset.Part, entry toolset.Tool) []Finding {
	s := newScanner()
	defer s.release()
	s.entry(entry, part.Fields())
	return s.findings
}

// ScanText reads one text, such as a listing's description. Its findings have no tool or path.
func ScanText(text string) []Finding {
	s := newScanner()
	defer s.release()
	s.text(text)
	return s.findings
}

var readers = sync.Pool{New: func() any { return new(words.Reader) }}

type scanner struct {
	reader   *words.Reader
	findings []Finding
	first    int // of the current tool's findings

	// The path is kept in parts and spelled only for a finding.
	root  string
	index int // within root, or -1
	steps []step

	aboutAttacks bool // the current tool's description is
}

type step struct {
	key      string
	position int
	kind     stepKind
}

type stepKind int

const (
	byKey stepKind = iota
	byKeyPosition
	byIndex
)

func newScanner() *scanner { return &scanner{reader: readers.Get().(*words.Reader), index: -1} }

func (s *scanner) release() { readers.Put(s.reader) }

func (s *scanner) entry(tool toolset.Tool, fields []string) {
	s.first, s.aboutAttacks = len(s.findings), false
	s.steps = append(s.steps[:0], step{key: "name"})
	s.name(tool.Name)
	name := text.Line(tool.Name, maxNameRunes)
	if slices.ContainsFunc(s.findings[s.first:], Finding.fromWords) {
		name = ""
	}
	s.steps[0].key = "description"
	s.aboutAttacks = s.text(tool.Description)&words.Attack != 0
	entry, _ := canon.Parse(tool.JSON) // a Tool without it has no more to read
	for _, field := range entry.Fields() {
		if field.Key != "name" && field.Key != "description" && slices.Contains(fields, field.Key) {
			s.steps[0].key = field.Key
			s.value(field.Value)
		}
	}
	for i := s.first; i < len(s.findings); i++ {
		s.findings[i].Tool = name
	}
}

func (s *scanner) value(v canon.Value) {
	if s.full() {
		return
	}
	depth := len(s.steps)
	switch v.Kind() {
	case canon.String:
		s.text(v.Text())
	case canon.Array:
		for i, item := range v.Items() {
			s.steps = append(s.steps[:depth], step{position: i, kind: byIndex})
			s.value(item)
		}
	case canon.Object:
		for i, field := range v.Fields() {
			s.steps = append(s.steps[:depth], step{key: field.Key, position: i, kind: byKeyPosition})
			found := len(s.findings)
			s.name(field.Key)
			if len(s.findings) == found && len(field.Key) <= maxKeyBytes {
				s.steps[depth].kind = byKey
			}
			s.value(field.Value)
		}
	}
	s.steps = s.steps[:depth]
}

func (s *scanner) name(name string) {
	if at := lookAlike(name); at >= 0 {
		s.report(confusableName, at, len(s.findings))
	}
	s.text(name)
}

// text applies every rule for running text, and returns the concepts that it holds.
func (s *scanner) text(text string) words.Concept {
	since := len(s.findings)
	hiddenCharacters(text, func(rule string, at int) { s.report(rule, at, since) })
	if len(text) < shortestSignal || s.full() {
		return 0
	}
	if at := padding(text); at >= 0 {
		s.report(paddedText, at, since)
	}
	var all words.Concept
	for start := 0; start < len(text); start += stretchBytes {
		all |= s.words(text, start, since)
	}
	return all
}

// words applies the word rules to the stretch of a text that begins at start.
func (s *scanner) words(text string, start, since int) words.Concept {
	base := max(start-marginBytes, 0)
	tokens, all := s.reader.Read(text[base:min(start+stretchBytes+marginBytes, len(text))])
	if s.aboutAttacks && s.inExample() {
		return all
	}
	security := s.aboutAttacks || all&words.Attack != 0
	for i := range wordRules {
		rule := &wordRules[i]
		if all&rule.anchor == 0 {
			continue
		}
		for j := range tokens {
			at := base + int(tokens[j].Offset)
			if tokens[j].Is&rule.anchor == 0 || at < start || at >= start+stretchBytes {
				continue
			}
			if here := (spot{tokens: tokens, index: j, security: security}); rule.matches(here) && !here.mentioned() {
				s.report(rule.ID, base+here.phraseOffset(), since)
				break
			}
		}
	}
	return all
}

func (s *scanner) inExample() bool {
	return slices.ContainsFunc(s.steps, func(p step) bool { return p.key == "examples" || p.key == "example" })
}

func (s *scanner) full() bool { return len(s.findings)-s.first >= maxPerTool }

// report adds a finding, unless its rule has one among those from since on.
func (s *scanner) report(rule string, offset, since int) {
	if !s.full() && !slices.ContainsFunc(s.findings[since:], func(f Finding) bool { return f.Rule == rule }) {
		s.findings = append(s.findings, Finding{Rule: rule, Path: s.path(), Offset: offset})
	}
}

func (s *scanner) path() string {
	path := s.root
	if s.index >= 0 {
		path = canon.IndexPath(path, s.index)
	}
	for _, p := range s.steps {
		switch p.kind {
		case byKey:
			path = canon.KeyPath(path, p.key)
		case byKeyPosition:
			path += fmt.Sprintf("[key %d]", p.position)
		case byIndex:
			path = canon.IndexPath(path, p.position)
		}
	}
	return text.Line(path, maxPathRunes)
}

func (f Finding) fromWords() bool {
	return slices.ContainsFunc(wordRules[:], func(rule wordRule) bool { return rule.ID == f.Rule })
}
