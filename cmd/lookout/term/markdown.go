package term

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

// GitHub drops a job summary of more than 1 MiB.
const maxMarkdown = 900 << 10

// markdown is a job summary or a comment. Others' text stands only in code, where it cannot link,
// mention anyone or load an image: give it through code, cell or block.
type markdown struct{ text strings.Builder }

func (m *markdown) paragraph(format string, args ...any) {
	if m.text.Len() > 0 {
		m.text.WriteByte('\n')
	}
	fmt.Fprintf(&m.text, format+"\n", args...)
}

func (m *markdown) table(headings ...string) {
	m.paragraph("| %s |\n%s|", strings.Join(headings, " | "), strings.Repeat("|---", len(headings)))
}

func (m *markdown) row(cells ...string) {
	m.text.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

// block adds at most size bytes of what a Printer wrote, each line without the margin.
func (m *markdown) block(printed, margin string, size int) {
	m.text.WriteByte('\n')
	// Indented text is a code block that nothing inside it can close, or leave open when it is cut.
	for line := range strings.Lines(cut(printed, size)) {
		m.text.WriteString("    " + strings.TrimPrefix(line, margin))
	}
}

func (m *markdown) write(w io.Writer) error {
	_, err := io.WriteString(w, cut(m.text.String(), maxMarkdown))
	return err
}

// captured returns what a Printer writes to a pipe.
func captured(write func(*Printer)) string {
	var shown strings.Builder
	write(New(&shown))
	return shown.String()
}

func cell(content string, most int) string { return strings.ReplaceAll(code(content, most), "|", `\|`) }

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return text[:strings.LastIndexByte(text[:size], '\n')+1] + "\nThe rest is left out; --format text has all of it.\n"
}

// code makes a code span of any text.
func code(content string, most int) string {
	content = text.Line(content, most)
	if content == "" {
		return ""
	}
	if !strings.Contains(content, "`") {
		return "`" + content + "`"
	}
	fence := "``"
	for strings.Contains(content, fence) {
		fence += "`"
	}
	return fence + " " + content + " " + fence
}
