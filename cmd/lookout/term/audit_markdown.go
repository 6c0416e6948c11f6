package term

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
)

// GitHub drops a job summary of more than 1 MiB.
const (
	maxMarkdown      = 900 << 10
	maxServerDetails = 60 << 10
)

// AuditMarkdown writes an audit for a job summary or a comment. Others' text stands only in code, where
// it cannot link, mention anyone or load an image.
func AuditMarkdown(w io.Writer, r *lock.Report) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## Lookout audit\n\n**%s**\n", r.Outcome())
	for _, step := range nextSteps(r) {
		fmt.Fprintf(&b, "\n%s\n", step)
	}
	for _, problem := range r.Problems {
		fmt.Fprintf(&b, "\nNot read: %s\n", code(problem.Error(), maxText))
	}
	for _, ignored := range r.Ignored {
		fmt.Fprintf(&b, "\n%s\n", code(ignoredFiles(ignored), maxText))
	}
	for _, exception := range r.UnusedExceptions {
		fmt.Fprintf(&b, "\n%s\n", code(unused(exception), maxText))
	}
	if len(r.Servers) > 0 {
		b.WriteString("\n| Server | Status | Seen | Config |\n|---|---|---|---|\n")
	}
	cell := func(text string, most int) string { return strings.ReplaceAll(code(text, most), "|", `\|`) }
	for _, server := range r.Servers {
		status := server.Status.Words()
		if server.Has(lock.Fails) {
			status = "**" + status + ", fails**"
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", cell(server.Name, maxServerName), status, cell(server.Message, maxText), cell(server.Where(), maxText))
	}
	for _, server := range r.Servers {
		var shown strings.Builder
		if findings(New(&shown), server); shown.Len() > 0 {
			fmt.Fprintf(&b, "\n### %s\n\n", code(server.Name, maxServerName))
			// Indented text is a code block that nothing inside it can close, or leave open when it is cut.
			for line := range strings.Lines(cut(shown.String(), maxServerDetails)) {
				b.WriteString("    " + strings.TrimPrefix(line, "  "))
			}
		}
	}
	_, err := io.WriteString(w, cut(b.String(), maxMarkdown))
	return err
}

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
