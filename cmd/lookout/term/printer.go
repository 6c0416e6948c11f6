// Package term prints results for people. It escapes all that it prints, so that untrusted
// text cannot move the cursor or forge a line. Colour and wrapping are for terminals only: in a
// pipe, each item is one plain line.
package term

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/muesli/termenv"
	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/mcplookout/lookout/report"
)

// Style is the meaning of a piece of text. Nothing is said by colour alone.
type Style int

// The styles.
const (
	Plain Style = iota
	Strong
	Faint
	Good
	Bad
	Warning
	styleCount
)

// Span is text in one style.
type Span struct {
	Style Style
	Text  string
}

// Of returns text in this style.
func (s Style) Of(text string) Span { return Span{s, text} }

// Printer writes lines to one stream.
type Printer struct {
	w io.Writer
	// width is the column to wrap at, or 0 for none.
	width int
	// styles is nil without colour.
	styles  []termenv.Style
	started bool
	// differ bounds the time that all the changes of one output take.
	differ report.Differ
	inFull bool
}

// Lines are wrapped no narrower than minWidth, and no wider than is easy to read.
const minWidth, maxWidth = 40, 132

// New returns a printer for w. It uses colour if w is a terminal and NO_COLOR is not set.
func New(w io.Writer) *Printer {
	p := &Printer{w: w}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return p
	}
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		p.width = min(max(columns, minWidth), maxWidth)
	}
	// A Windows console prints escape sequences unless it is asked to interpret them.
	if _, err := termenv.EnableVirtualTerminalProcessing(termenv.NewOutput(file)); err == nil && os.Getenv("NO_COLOR") == "" {
		p.styles = palette(termenv.NewOutput(file))
	}
	return p
}

// palette uses the terminal's own first colours, which suit its background whatever that is.
func palette(o *termenv.Output) []termenv.Style {
	return (&[styleCount]termenv.Style{
		Plain:   o.String(),
		Strong:  o.String().Bold(),
		Faint:   o.String().Faint(),
		Good:    o.String().Foreground(termenv.ANSIGreen),
		Bad:     o.String().Foreground(termenv.ANSIRed),
		Warning: o.String().Foreground(termenv.ANSIYellow),
	})[:]
}

// Heading starts a section, after a blank line unless it is the first thing printed.
func (p *Printer) Heading(title string, more ...Span) {
	p.Gap()
	p.Line(0, append([]Span{Strong.Of(title)}, more...)...)
}

// Gap prints a blank line, unless nothing has been printed yet.
func (p *Printer) Gap() {
	if p.started {
		fmt.Fprintln(p.w)
	}
}

// Line prints a paragraph at an indent. Line breaks in the text become spaces.
func (p *Printer) Line(indent int, text ...Span) {
	p.Hanging([]Span{pad(indent)}, text...)
}

// Hanging prints a lead-in as it is, and a paragraph that wraps clear of it.
func (p *Printer) Hanging(lead []Span, text ...Span) {
	lead = clean(lead)
	indent := widthOf(lead)
	width := 0
	if p.width > 0 {
		width = max(p.width-indent, minWidth/2)
	}
	for _, line := range wrap(clean(text), width) {
		p.write(append(lead, line...))
		lead = []Span{pad(indent)}
	}
}

func (p *Printer) write(line []Span) {
	var text strings.Builder
	for i := 0; i < len(line); {
		var run strings.Builder
		style := line[i].Style
		for ; i < len(line) && line[i].Style == style; i++ {
			run.WriteString(line[i].Text)
		}
		if p.styles == nil || style == Plain {
			text.WriteString(run.String())
		} else {
			text.WriteString(p.styles[style].Styled(run.String()))
		}
	}
	fmt.Fprintln(p.w, strings.TrimRight(text.String(), " "))
	p.started = true
}

// Field is a labelled value.
type Field struct{ Label, Value string }

// Fields prints labels and values in two columns, leaving out those with no value.
func (p *Printer) Fields(fields ...Field) {
	var rows [][]Span
	for _, field := range fields {
		if field.Value != "" {
			rows = append(rows, []Span{Faint.Of(field.Label), Plain.Of(field.Value)})
		}
	}
	p.Table(rows...)
}

// Table prints rows of cells in aligned columns, indented. The last cell of a row wraps in its
// column, or goes beneath the others where it would make a narrow strip.
func (p *Printer) Table(rows ...[]Span) {
	const indent, gutter = 2, 2
	var widths []int
	for _, row := range rows {
		for i, cell := range clean(row[:len(row)-1]) {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell.Text))
		}
	}
	for _, row := range rows {
		lead, last := []Span{pad(indent)}, row[len(row)-1]
		for i, cell := range clean(row[:len(row)-1]) {
			lead = append(lead, cell, pad(widths[i]-uniseg.StringWidth(cell.Text)+gutter))
		}
		if p.width > 0 && cramped(uniseg.StringWidth(last.Text), p.width-widthOf(lead)) {
			p.write(lead)
			p.Line(3*indent, last)
		} else {
			p.Hanging(lead, last)
		}
	}
}

// cramped reports whether a text reads badly in a column with this much room.
func cramped(length, width int) bool {
	const narrow, comfortable = 28, 60
	return width < narrow && length > width || width < comfortable && length > 3*width
}

func pad(columns int) Span { return Plain.Of(strings.Repeat(" ", columns)) }
