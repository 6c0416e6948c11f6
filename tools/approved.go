package tools

import (
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/report"
)

// approved says whether a server matches what was approved: by the project's lock, or else by the
// archive's baseline. It is "" if neither tells.
func approved(s report.State) string {
	if s.Local != nil {
		return s.Local.Verdict()
	}
	says := ""
	if s.Judged == nil {
		return says
	}
	for _, c := range s.Checks {
		switch {
		case c.ID != check.SurfaceUnchanged && c.ID != check.PromptsUnchanged:
		case c.State == check.Failed:
			return "DOES NOT MATCH its approved baseline."
		case c.State == check.Verified && c.ID == check.SurfaceUnchanged:
			says = "Its tools match its approved baseline."
		}
	}
	return says
}
