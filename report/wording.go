package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

// This file is the one wording of an event. Terminal, tools, pages, feed and alerts only lay it out.

// The labels of a change of the tool list.
const (
	BreaksCallers = "breaks callers"
	MayBreak      = "may break"
	AffectsModel  = "affects model"
)

// EventOf gives a change of a tool list as an event. Its text is not screened: see Views.Screen.
func EventOf(c toolset.Change) Event {
	return Event{Kind: string(c.Kind), Part: c.Part, Handshake: c.Handshake, Tool: c.Tool, Path: c.Path, Before: c.Before, After: c.After,
		Summary: c.Summary, BreaksCallers: &c.BreaksCallers, MayBreak: c.MayBreak, AffectsModel: &c.AffectsModel}
}

// OfTools reports whether the event is a change of the tool list.
func (e Event) OfTools() bool { return e.BreaksCallers != nil && e.AffectsModel != nil }

// Window says when the event happened.
func (e Event) Window() string {
	if e.Since == nil {
		return "On " + text.Moment(e.At)
	}
	return "Between " + text.Moment(*e.Since) + " and " + text.Moment(e.At)
}

// Headline says in one line what happened where. Quote marks the untrusted parts.
func (e Event) Headline(quote func(untrusted string) string) string {
	line := e.Summary
	if e.Tool != "" {
		line = quote(e.Tool) + ": " + line
	}
	if at := e.Location(); at != "" {
		line += " at " + quote(at)
	}
	for _, label := range e.Labels() {
		line += " [" + label + "]"
	}
	return line
}

// Labels say who is shown a change of the tool list, if not every client is, and what it can do.
func (e Event) Labels() (labels []string) {
	if e.Handshake != "" {
		labels = append(labels, "under "+string(e.Handshake))
	}
	if e.MayBreak {
		labels = append(labels, MayBreak)
	} else if e.OfTools() && *e.BreaksCallers {
		labels = append(labels, BreaksCallers)
	}
	if e.OfTools() && *e.AffectsModel {
		labels = append(labels, AffectsModel)
	}
	return labels
}

// Location is the parameter, field or x402 resource that changed, unless the summary names it. It is untrusted.
func (e Event) Location() string {
	switch {
	case e.Kind == store.EventListingChanged, slices.Contains([]string{"name", "title", "description", "instructions", "arguments", "uriTemplate", "mimeType"}, e.Path):
		return ""
	case !e.OfTools():
		return e.Path
	}
	// "enum narrowed at unit" need not end in ".enum".
	path := e.Path
	if keyword, _, _ := strings.Cut(e.Summary, " "); !strings.HasSuffix(path, ".properties."+keyword) {
		path = strings.TrimSuffix(path, "."+keyword)
	}
	// inputSchema.properties.a.properties.b is a.b.
	return strings.ReplaceAll(strings.TrimPrefix(path, "inputSchema.properties."), ".properties.", ".")
}

// Piece is a stretch of an event's detail. Its text is escaped, and untrusted.
type Piece struct {
	Kind PieceKind
	Text string
}

// PieceKind says what a piece is to the change.
type PieceKind string

// Same, Removed, Added and Gap make up a word diff. OldValue and NewValue are whole values, and a Note stands between them.
const (
	Same     PieceKind = ""
	Removed  PieceKind = "removed"
	Added    PieceKind = "added"
	Gap      PieceKind = "gap"
	OldValue PieceKind = "old"
	NewValue PieceKind = "new"
	Note     PieceKind = "note"
)

// Line gives the piece as plain text of about most runes, with [-removed-] and {+added+} words marked.
func (p Piece) Line(most int) string {
	content, mark := p.Text, map[PieceKind][]string{Removed: {"[-", "-]"}, Added: {"{+", "+}"}}[p.Kind]
	if mark != nil {
		// A change of white space alone could not be seen.
		if content = strings.ReplaceAll(content, "\u00a0", `\u00a0`); strings.TrimSpace(content) == "" {
			content, most = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, " ", "·").Replace(content), min(most, 60)
		}
	}
	// Each run of white space becomes one space, so that padding pushes nothing out of sight.
	content = strings.Join(strings.Fields("."+content+"."), " ")
	content = content[1 : len(content)-1]
	if length := utf8.RuneCountInString(content); length > most {
		content = fmt.Sprintf("%s (%s characters in all)", text.Cap(content, most), text.Number(length))
	}
	// With a mark of its own, a text could pass new words off as old.
	switch {
	case mark != nil:
		return mark[0] + strings.ReplaceAll(content, mark[1], mark[1][:1]+`\`+mark[1][1:]) + mark[1]
	case p.Kind == Same:
		return strings.ReplaceAll(strings.ReplaceAll(content, "[-", `[\-`), "{+", `{\+`)
	}
	return content
}

// Excerpt is the event's detail in one line of at most so many runes. It is untrusted.
func (e Event) Excerpt(most int) string {
	var line strings.Builder
	for _, p := range new(Differ).Detail(e, most/10) {
		line.WriteString(p.Line(most * 3 / 10))
	}
	return text.Line(line.String(), most)
}

// Detail says what was and what is, with so many runes of context round changed words.
// It is empty where the headline says it all.
func (d *Differ) Detail(e Event, context int) []Piece {
	const longValue, maxParsed = 100, 256 << 10
	switch kind := toolset.ChangeKind(e.Kind); {
	case slices.Contains([]toolset.ChangeKind{toolset.ToolRemoved, toolset.ParameterRemoved, toolset.PromptRemoved, toolset.TemplateRemoved}, kind):
		return nil
	case max(len(e.Before), len(e.After)) > maxParsed:
		return d.Words(string(e.Before), string(e.After), context)
	}
	// A side that is absent does not parse, and so is a missing value.
	before, _ := canon.Parse(e.Before)
	after, _ := canon.Parse(e.After)
	if detail, ofTerms := termsDetail(x402.ChangeKind(e.Kind), before, after); ofTerms {
		return detail
	}
	isText := func(v canon.Value) bool { return !v.Present() || v.Kind() == canon.String }
	key := e.Path[strings.LastIndexByte(e.Path, '.')+1:]
	switch {
	case !before.Present() && !after.Present(), e.Path == "" && after.Kind() == canon.Bool, strings.HasSuffix(e.Summary, " now "+after.Text()):
		return nil
	case e.Kind == string(toolset.WhitespaceChanged) && before.Text() != after.Text():
		return d.spacing(before.Text(), after.Text(), context)
	case e.Kind == string(toolset.ToolAdded) && after.Kind() == canon.Object:
		return newTool(after)
	case !before.Exists() && after.Get("description").Text() != "":
		rest := slices.DeleteFunc(slices.Clone(after.Fields()), func(f canon.Field) bool { return f.Key == "description" })
		return []Piece{{NewValue, text.Escape(after.Get("description").Text())}, {Note, " "}, valuePiece(Note, canon.ObjectOf(rest))}
	case e.Kind == string(toolset.ToolAdded), e.Kind == string(toolset.ParameterAdded):
		return []Piece{{Note, displayText(after)}}
	case strings.HasPrefix(before.Text(), withheldPrefix) || strings.HasPrefix(after.Text(), withheldPrefix):
		// What stands in for flagged text is not compared.
	case slices.Contains([]string{"description", "title", "instructions"}, key) && isText(before) && isText(after):
		return d.Words(before.Text(), after.Text(), context)
	case key == "enum" && before.Kind() == canon.Array && after.Kind() == canon.Array:
		return enumDetail(before, after)
	case min(len(before.Raw()), len(after.Raw())) > longValue && before.Kind() == after.Kind():
		return d.Words(displayText(before), displayText(after), context)
	}
	return []Piece{valuePiece(OldValue, before), {Note, " → "}, valuePiece(NewValue, after)}
}

func enumDetail(before, after canon.Value) []Piece {
	lost := onlyIn("lost ", OldValue, before, after)
	if lost == nil {
		return onlyIn("gained ", NewValue, after, before)
	}
	return append(lost, onlyIn("; gained ", NewValue, after, before)...)
}

// termsDetail is the detail of a change of x402 terms. A price's headline says it all.
func termsDetail(kind x402.ChangeKind, before, after canon.Value) (detail []Piece, ofTerms bool) {
	was, is := Piece{OldValue, text.Escape(before.Text())}, Piece{NewValue, text.Escape(after.Text())}
	switch {
	case kind == x402.PayeeChanged && before.Exists():
		return []Piece{was, {Note, " → "}, is}, true
	case kind == x402.PayeeChanged, kind == x402.OfferAdded:
		return []Piece{is}, true
	case kind == x402.OfferRemoved:
		return []Piece{was}, true
	}
	return nil, kind == x402.PriceChanged
}

func valuePiece(kind PieceKind, v canon.Value) Piece {
	if !v.Exists() {
		return Piece{Note, "(none)"}
	}
	return Piece{kind, text.Escape(v.Raw())}
}

func newTool(tool canon.Value) (detail []Piece) {
	if description := tool.Get("description").Text(); description != "" {
		detail = []Piece{{NewValue, text.Escape(description)}, {Note, " "}}
	}
	var names []string
	for _, parameter := range tool.Get("inputSchema").Get("properties").Fields() {
		names = append(names, parameter.Key)
	}
	if len(names) > 0 {
		detail = append(detail, Piece{Note, "Takes " + text.Line(strings.Join(names, ", "), maxURL) + "."})
	}
	return detail
}

// onlyIn lists the values that one enum has and the other lacks.
func onlyIn(label string, kind PieceKind, these, others canon.Value) []Piece {
	shared := map[string]bool{}
	for _, v := range others.Items() {
		shared[v.Raw()] = true
	}
	var only []string
	for _, v := range these.Items() {
		if !shared[v.Raw()] {
			only = append(only, v.Raw())
		}
	}
	if only == nil {
		return nil
	}
	return []Piece{{Note, label}, {kind, text.Escape(strings.Join(only, ", "))}}
}
