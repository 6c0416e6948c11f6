package term

import (
	"io"

	"github.com/mcplookout/lookout/client/lock"
)

const maxServerDetails = 60 << 10

// AuditMarkdown writes an audit for a job summary or a comment.
func AuditMarkdown(w io.Writer, r *lock.Report) error {
	var m markdown
	m.paragraph("## Lookout audit")
	m.paragraph("**%s**", r.Outcome())
	for _, step := range nextSteps(r) {
		m.paragraph("%s", step)
	}
	for _, problem := range r.Problems {
		m.paragraph("Not read: %s", code(problem.Error(), maxText))
	}
	for _, ignored := range r.Ignored {
		m.paragraph("%s", code(ignoredFiles(ignored), maxText))
	}
	for _, exception := range r.UnusedExceptions {
		m.paragraph("%s", code(unused(exception), maxText))
	}
	if len(r.Servers) > 0 {
		m.table("Server", "Status", "Seen", "Config")
	}
	for _, server := range r.Servers {
		status := server.Status.Words()
		if server.Has(lock.Fails) {
			status = "**" + status + ", fails**"
		}
		m.row(cell(server.Name, maxServerName), status, cell(server.Message, maxText), cell(server.Where(), maxText))
	}
	for _, server := range r.Servers {
		if shown := captured(func(p *Printer) { findings(p, server) }); shown != "" {
			m.paragraph("### %s", code(server.Name, maxServerName))
			m.block(shown, "  ", maxServerDetails)
		}
	}
	return m.write(w)
}
