package term

import (
	"fmt"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

// Runs prints a page of an endpoint's runs.
func (p *Printer) Runs(list *report.RunList) {
	p.subject(list.Subject)
	if len(list.Runs) == 0 {
		p.Line(2, Plain.Of("There is no run to list."))
	}
	var rows [][]Span
	for _, run := range list.Runs {
		var remarks []string
		if run.Availability != nil {
			remarks = append(remarks, string(*run.Availability))
		}
		if run.LatencyMS != nil {
			remarks = append(remarks, fmt.Sprint(*run.LatencyMS, " ms"))
		}
		if run.VantageFault {
			remarks = append(remarks, "Lookout's own fault")
		}
		if !run.Signed {
			remarks = append(remarks, "unsigned")
		}
		rows = append(rows, []Span{Plain.Of(text.Moment(run.ObservedAt)), Plain.Of(run.ID), Faint.Of(strings.Join(append(remarks, run.Tags()...), ", "))})
	}
	p.Table(rows...)
	if list.NextCursor != nil {
		p.Gap()
		p.Line(0, Faint.Of("There are older runs: add --cursor "+*list.NextCursor))
	}
}
