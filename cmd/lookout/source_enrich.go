package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/enrich"
	"github.com/mcplookout/lookout/score/enrich/depsdev"
	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/score/enrich/rdap"
)

type enrichFlags struct {
	on      bool
	options enrich.Options
}

func (f *enrichFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "enrich", false, "look up repositories, packages and domain ages for scores; uses GITHUB_TOKEN if it is set")
	flags.DurationVar(&f.options.Budget, "enrich-for", enrich.DefaultBudget, "the longest `DURATION` that one round of --enrich goes on")
	flags.StringVar(&f.options.GitHubAPI, "github-api", github.DefaultAPI, "the base `URL` of GitHub's API, for --enrich")
	flags.StringVar(&f.options.DepsDevAPI, "deps-dev-api", depsdev.DefaultAPI, "the base `URL` of deps.dev, for --enrich")
	flags.StringVar(&f.options.RDAPBootstrap, "rdap-bootstrap", rdap.DefaultBootstrap, "the `URL` of the list of RDAP servers, for --enrich")
}

func (f *enrichFlags) source() (*source, error) {
	if f.options.Budget <= 0 {
		return nil, errors.New("--enrich-for must be more than zero, such as 10m")
	}
	// Not a flag, which other users of the machine could read.
	f.options.GitHubToken = strings.TrimSpace(cmp.Or(os.Getenv("LOOKOUT_GITHUB_TOKEN"), os.Getenv("GITHUB_TOKEN")))
	enricher, err := enrich.New(f.options)
	if err != nil {
		return nil, err
	}
	return &source{name: "enrich", every: enrich.Every, follows: []string{"registry", "bazaar"}, sync: func(ctx context.Context, with syncing) (syncResult, error) {
		services, err := enricher.Round(ctx, enrich.Work{Store: with.archive.Store, Log: with.log, Progress: func(done int) { with.progress(done, 0) }})
		return enrichResult{services}, err
	}}, nil
}

type enrichResult struct {
	Services []enrich.Progress `json:"services"`
}

func (r enrichResult) writeText(w io.Writer) {
	fmt.Fprintln(w, "Enrichment")
	for _, s := range r.Services {
		fmt.Fprintf(w, "  %-12s  %s answered", s.Service, text.Number(s.Answered))
		if s.Failed > 0 {
			fmt.Fprintf(w, ", %s failed", text.Number(s.Failed))
		}
		if s.Waiting > 0 {
			fmt.Fprintf(w, ", %s left for the next sync", text.Number(s.Waiting))
		}
		if s.Problem != "" {
			fmt.Fprintf(w, " (%s)", s.Problem)
		}
		fmt.Fprintln(w)
	}
}

// scoresPass records the day's scores and renews the ranked lists. It contacts nobody, so it is always on.
// It has no result to print: scores appear only where they are asked for by name.
func scoresPass() *source {
	return &source{name: "scores", every: score.RefreshEvery, follows: []string{"registry", "bazaar", "enrich"}, sync: func(ctx context.Context, with syncing) (syncResult, error) {
		pass, err := score.New(with.archive.Store, time.Now).Refresh(ctx)
		if pass.Failed > 0 {
			with.log.Error().Int("listings", pass.Failed).Str("first", pass.FirstFailure).Msg("some listings could not be scored")
		}
		return nil, err
	}}
}
