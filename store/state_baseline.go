package store

import (
	"slices"

	"github.com/mcplookout/lookout/probe/check"
)

// DiffersFrom reports whether the run found a difference from a baseline, and whether it could compare with that one.
func (s *Summary) DiffersFrom(baselineID int64) (differs, known bool) {
	if s == nil || baselineID == 0 || s.BaselineID != baselineID {
		return false, false
	}
	has := func(state check.State) bool {
		return slices.ContainsFunc(s.Checks, func(r check.Result) bool {
			return r.State == state && slices.Contains([]check.ID{check.ToolsetUnchanged, check.SchemaUnchanged, check.SurfaceUnchanged, check.PromptsUnchanged}, r.ID)
		})
	}
	return has(check.Failed), has(check.Failed) || has(check.Verified)
}
