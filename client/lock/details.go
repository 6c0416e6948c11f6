package lock

import (
	"strings"

	"github.com/mcplookout/lookout/toolset"
)

// abridge keeps a server's changes whole while the report has room for them. After that one finding
// stands for all that --fail-on and the exceptions treat alike, so the exit status is the same.
func (p *project) abridge(row *Server) {
	const perFinding = 256
	size := 0
	for _, f := range row.Findings {
		if c := f.Change; c != nil {
			// These may be slices of the server's whole reply.
			c.Tool, c.Path = strings.Clone(c.Tool), strings.Clone(c.Path)
			size += perFinding + len(c.Tool) + len(c.Path) + len(c.Before) + len(c.After)
		}
	}
	if size == 0 || p.details.Add(int64(size)) <= maxDetails {
		return
	}
	p.details.Add(-int64(size))

	excepted := map[string]bool{}
	for _, e := range p.lock.Exceptions {
		excepted[e.Tool] = excepted[e.Tool] || e.Server == row.Name
	}
	type class struct {
		kind                    toolset.ChangeKind
		part                    toolset.Part
		tool                    string
		breaks, unsure, affects bool
	}
	told := map[class]bool{}
	var kept []Finding
	for _, f := range row.Findings {
		if f.Change != nil {
			c := class{kind: f.Change.Kind, part: f.Change.Part, breaks: f.Change.BreaksCallers, unsure: f.Change.MayBreak, affects: f.Change.AffectsModel}
			if excepted[f.Change.Tool] {
				c.tool = f.Change.Tool
			}
			if told[c] {
				continue
			}
			told[c] = true
			f.Message = strings.ReplaceAll(f.Rule, "_", " ") + "; there is too much to list here"
			f.Change = &toolset.Change{Kind: c.kind, Part: c.part, Tool: c.tool, Summary: f.Message, BreaksCallers: c.breaks, MayBreak: c.unsure, AffectsModel: c.affects}
		}
		kept = append(kept, f)
	}
	row.Findings = kept
}
