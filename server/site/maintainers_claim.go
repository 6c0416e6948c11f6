package site

import (
	"cmp"
	"context"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/server/claim"
	"github.com/mcplookout/lookout/toolset"
)

// claimView is one claim, as its holder sees it.
type claimView struct {
	Claim *claim.Status
	Key   claim.Key
	formResult
	// Handle is the target of the endpoint's report, if it has one.
	Handle string

	// What there is to approve, all of it from the list whose fingerprint the form carries.
	Instructions string
	Tools        []toolToApprove
	Changes      []change
	// TooLarge is set in their place, for a list or a baseline that would not fit on a page.
	TooLarge bool
	// MoreChanges counts those that are not shown.
	MoreChanges int
}

const (
	reviewedBytes = 2 << 20
	changesShown  = 200
)

type toolToApprove struct{ Name, Description, JSON string }

// Hours lists the intervals that can be chosen.
func (claimView) Hours() (hours []int) {
	for h := range claim.MaxIntervalHours {
		hours = append(hours, h+1)
	}
	return hours
}

func (s *Site) claimPage(ctx context.Context, view claimView) (page, error) {
	resolution, err := s.views.Resolve(ctx, view.Claim.EndpointURL)
	if err != nil {
		return page{}, err
	}
	if resolution.Subject.Status == report.Tracked {
		view.Handle = targetOf(resolution)
	}
	if view.TooLarge = max(bytesOf(view.Claim.Latest), bytesOf(view.Claim.Baseline)) > reviewedBytes; view.Claim.Latest != nil && !view.TooLarge {
		if err := s.review(&view); err != nil {
			return page{}, err
		}
	}
	p := page{Template: "maintainers_claim", Title: "Your claim", Section: "/maintainers", Private: true}
	if view.Refusal != nil {
		p.Status = view.Refusal.HTTPStatus()
	}
	p.Data = view
	return p, nil
}

func bytesOf(saved *claim.ToolList) (size int) {
	if saved == nil {
		return 0
	}
	for _, entry := range report.AlsoShown(saved.List) {
		size += max(len(entry.JSON), len(entry.Description))
	}
	for _, tool := range saved.List.Tools() {
		size += len(tool.JSON)
	}
	return size + len(saved.List.Instructions())
}

// review adds the latest list, and its changes since the baseline.
func (s *Site) review(view *claimView) error {
	baseline, latest := view.Claim.Baseline, view.Claim.Latest
	view.Instructions = text.Escape(latest.List.Instructions())
	for _, tool := range latest.List.Tools() {
		view.Tools = append(view.Tools, toolToApprove{Name: text.Line(tool.Name, 128), Description: text.Line(tool.Description, 160),
			JSON: text.Escape(indented(tool.JSON))})
	}
	for _, entry := range report.AlsoShown(latest.List) {
		view.Tools = append(view.Tools, toolToApprove{Name: entry.Path + " " + text.Line(entry.Name, 128), Description: text.Line(entry.Description, 160),
			JSON: text.Escape(cmp.Or(indented(entry.JSON), entry.Description))})
	}
	if baseline == nil || baseline.List.Profile() != latest.List.Profile() {
		return nil
	}
	comparison, err := toolset.Compare(baseline.List, latest.List)
	changes := comparison.Changes
	view.MoreChanges = max(len(changes)-changesShown, 0)
	var differ report.Differ
	for i, c := range changes[:len(changes)-view.MoreChanges] {
		event := s.views.Screen(report.EventOf(c))
		event.ID = int64(i)
		view.Changes = append(view.Changes, changesOf(&differ, event)...)
	}
	return err
}
