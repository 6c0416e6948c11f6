package tools

import (
	"context"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/enrich"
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
			"A score is not a probability, an audit or advice, and no score does not mean unsafe. It reads the archive and contacts no server.",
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
	if a.Grade != nil {
		t.grade(a.Grade)
	}
	if a.Trust != nil {
		t.trust(a.Trust)
	}
	t.say(a.WhyNoModel())
	t.say(a.Notice)
	if a.CorrectionsOmitted > 0 {
		t.leftOut([]string{text.Count(a.CorrectionsOmitted, "older correction")})
	}
	for _, c := range a.Corrections {
		t.line("Correction of %s, recorded by %s: %s Evidence: %s", c.RecordedAt.Format(time.DateOnly),
			quoted(c.RecordedBy, whole), quoted(c.Statement, whole), quoted(c.Evidence, whole))
		if c.ExcludedRunID != nil {
			t.line("  It excludes run %s.", *c.ExcludedRunID)
		}
	}
}

func (t *summary) grade(g *score.Grade) {
	if g.Score == nil {
		t.line("%s: NR, not rated. It needs %s.", g.Model, strings.Join(g.Missing, " and "))
	} else {
		t.line("%s: %s, %d of 1000, with %s confidence.", g.Model, g.Grade, *g.Score, g.Confidence)
	}
	for _, limit := range g.Caps {
		t.line("- Cap %d: %s", limit.Limit, limit.Text)
	}
	for _, c := range g.Components {
		t.line("- %s %.0f, weight %.0f%%: %s.", c.Name, c.Value, 100*c.Weight, c.Basis)
	}
	t.unknown(g.Unknown)
	if g.ObservedAt != nil {
		probed := "Last probed " + text.Dated(*g.ObservedAt, t.now)
		if g.Stale {
			probed += ", STALE"
		}
		t.say(probed + ".")
	}
	t.say(strings.Join(g.Notes, " "))
}

func (t *summary) trust(trust *score.Trust) {
	switch {
	case trust.Score == nil:
		t.line("%s: insufficient data. It needs %s.", trust.Model, strings.Join(trust.Missing, " and "))
	case trust.Provisional:
		t.line("%s: %s, provisional.", trust.Model, trust.Label)
	default:
		t.line("%s: %s.", trust.Model, trust.Label)
	}
	if trust.Stale {
		t.say("Its evidence is STALE.")
	}
	for _, d := range trust.Dimensions {
		if d.Value != nil {
			t.line("- %s %.0f, weight %.0f%%: %s.", d.Name, *d.Value, 100**d.EffectiveWeight, d.Basis)
		} else if d.Known {
			t.line("- %s: %s.", d.Name, d.Basis)
		}
	}
	t.unknown(trust.Unknown)
	if r := trust.Resolution; r != nil && r.Credited {
		t.line("Joined to the repository %s by %s, with %s confidence.", quoted(r.Repository, whole), r.Method, r.Confidence)
	}
}

func (t *summary) unknown(inputs []enrich.Unknown) {
	for _, u := range inputs {
		t.line("- Unknown, %s: %s.", u.Input, u)
	}
}
