package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

const maxEvidenceFile = 1 << 20

func newScoreCommand(a *app) *cobra.Command {
	var (
		where              archiveFlags
		query              score.Query
		evidence, list, at string
		limit, offset      int
	)
	cmd := &cobra.Command{
		Use:   "score TARGET | --evidence FILE | --list LIST",
		Short: "Show a listing's scores with their working, or recompute them offline",
		Long: `Shows the two scores: grade-1.0 for an MCP server or x402 host, and trust-m1 for a registry
listing. A score is not a probability, an audit, an endorsement or advice.

--evidence needs no archive. It takes a result's "evidence" object, the result, or a whole answer.`,
		Example: `  lookout score io.github.acme/tides
  lookout score io.github.acme/tides --json | lookout score --evidence -
  lookout score io.github.acme/tides --at 2026-09-30
  lookout score --list x402`,
		Args: takes(0, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		switch {
		case cmd.Flags().Changed("at") && len(args) == 0:
			return errors.New("--at needs a target, and goes with neither --evidence nor --list")
		case len(args) == 0 && evidence != "" && list == "":
			return a.recompute(evidence, query.Model)
		case len(args) == 0 && evidence == "" && list != "":
			return where.read(ctx, func(archive *archive) error { return a.showRanking(ctx, archive, list, offset, limit) })
		case len(args) == 1 && evidence == "" && list == "":
			query.Target = args[0]
			return where.read(ctx, func(archive *archive) error { return a.showScore(cmd, archive, query, at) })
		}
		return fmt.Errorf("give one of a target, --evidence and --list; usage: %s", cmd.UseLine())
	}
	cmd.Flags().StringVar(&query.Model, "model", "", "show only this `MODEL`: grade-1.0 or trust-m1")
	cmd.Flags().StringVar(&at, "at", "", "compute the score of a past `DATE` (YYYY-MM-DD, UTC) again, from what was known then")
	cmd.Flags().StringVar(&evidence, "evidence", "", "compute from the evidence in this `FILE`, or - for standard input")
	cmd.Flags().StringVar(&list, "list", "", "show a ranked `LIST`: mcp, x402 or trust")
	cmd.Flags().IntVar(&limit, "limit", 25, "show `N` entries of the list, at most 100")
	cmd.Flags().IntVar(&offset, "offset", 0, "skip the first `N` entries of the list")
	where.register(cmd)
	a.jsonFlag(cmd)
	a.unabridgedFlag(cmd)
	return cmd
}

func (a *app) showScore(cmd *cobra.Command, archive *archive, query score.Query, at string) (err error) {
	scores, answer := score.New(archive.Store, time.Now), new(score.Answer)
	switch day, notADate := store.ParseDay(at); {
	case !cmd.Flags().Changed("at"):
		answer, err = scores.Lookup(cmd.Context(), a.views(archive), query)
	case notADate != nil:
		err = fmt.Errorf("--at takes a date such as 2026-09-30, not %+.40q", at)
	default:
		answer, err = scores.LookupAt(cmd.Context(), a.views(archive), query, day)
	}
	if err != nil {
		return err
	}
	return a.printView(answer, answer.Subject, func(p *term.Printer) { p.Scorecard(answer, answer.ComputedAt) })
}

func (a *app) showRanking(ctx context.Context, archive *archive, name string, offset, limit int) error {
	list, err := score.ParseList(name)
	if err != nil {
		return err
	}
	// With no server on this archive, nothing else renews the lists.
	jobs, err := archive.Jobs.Periodic(ctx)
	pass := scoresPass()
	recent := func(d store.PeriodicJob) bool { return d.Name == pass.name && time.Since(d.DoneAt).Abs() < pass.every }
	if err == nil && !slices.ContainsFunc(jobs, recent) {
		_, err = a.syncOne(ctx, pass, syncing{archive: archive})
	}
	if err != nil {
		return err
	}
	ranking, err := score.New(archive.Store, time.Now).Ranking(ctx, list, offset, limit)
	if err != nil {
		return err
	}
	return a.print(ranking, func(w io.Writer) { term.New(w).Ranking(ranking) })
}

// recompute prints one result at the top level, and two under the names that get_score gives them.
func (a *app) recompute(path, modelName string) error {
	models, err := score.ParseModels(modelName)
	if err != nil {
		return err
	}
	evidence, err := file.Parse(path, maxEvidenceFile, model.ParseEvidence)
	if err != nil {
		return err
	}
	var card score.Card
	var result any
	if models.Grade && evidence.Grade != nil {
		card.Grade = &score.Grade{GradeResult: model.Grade(*evidence.Grade)}
		result = card.Grade.GradeResult
	}
	if models.Trust && evidence.Trust != nil {
		card.Trust = &score.Trust{TrustResult: model.Trust(*evidence.Trust)}
		if result = card.Trust.TrustResult; card.Grade != nil {
			result = struct {
				Grade model.GradeResult `json:"grade"`
				Trust model.TrustResult `json:"trust"`
			}{card.Grade.GradeResult, card.Trust.TrustResult}
		}
	}
	if result == nil {
		return errors.New(file.Name(path) + " holds the other model's evidence; leave --model out")
	}
	return a.print(result, func(w io.Writer) { term.New(w).Scores(card, time.Now()) })
}
