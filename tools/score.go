package tools

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/model"
)

func (s *Server) addScore() {
	scores := score.New(s.options.Store, s.Views.Now)
	add(s, tool[score.Query, score.Answer]{
		name:  "get_score",
		title: "Get a score",
		description: "Gives two published scores with their working and evidence; call it only when a score or rating is asked for. " +
			"grade-1.0 (0 to 1000, A to E) rates an MCP server or x402 host by its probes; NR means too little evidence, not a bad grade. " +
			"trust-m1 (0 to 100) rates a registry listing by its repository and package; always relay it with its depth. " +
			"A score is not a probability, an audit or advice, and no score does not mean unsafe. It contacts no server.",
		arguments: []argument{targetArgument(), stringArgument("model", "Leave it out for both.", model.GradeVersion, model.TrustVersion)},
		detailed:  []string{"grade", "trust"},
		answer: func(ctx context.Context, q score.Query) (*score.Answer, error) {
			return scores.Lookup(ctx, s.Views, q)
		},
		text: (*summary).score,
	})
}

func (t *summary) score(a *score.Answer) {
	if !t.subject(a.Subject) {
		return
	}
	for _, w := range a.Wordings(t.now) {
		t.line("%s %s (%s).", w.Name, w.Label, w.About())
		for _, row := range slices.Concat(w.Working, w.Unknown) {
			t.line("- %s: %s.", strings.TrimSpace(row.Name+" "+strings.TrimSpace(row.Value)), row.Basis)
		}
		t.say(strings.Join(slices.Concat(w.Caps, w.Notes), " "))
	}
	t.say(a.WhyNoModel())
	t.say(a.Notice)
	if a.CorrectionsOmitted > 0 {
		t.leftOut([]string{text.Count(a.CorrectionsOmitted, "older correction")})
	}
	for _, c := range a.Corrections {
		t.line("Correction of %s, recorded by %s: %s Evidence: %s", c.RecordedAt.Format(time.DateOnly),
			quoted(c.RecordedBy), quoted(c.Statement), quoted(c.Evidence))
		if c.ExcludedRunID != nil {
			t.line("  It excludes run %s.", *c.ExcludedRunID)
		}
	}
}
