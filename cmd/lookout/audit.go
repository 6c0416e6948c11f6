package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/client/policy"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/netguard"
)

type auditFlags struct {
	project    projectFlags
	policy     lock.Policy
	output     outputFlags
	keys       string
	share      []string
	policyFile string
	policyOnly bool
}

func newAuditCommand(a *app) *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit [NAME | CONFIG | ./FOLDER]...",
		Short: "Compare this project's MCP servers with lookout.lock",
		Long: `Asks each server in the project's MCP client configs for its tools, and shows what differs from lookout.lock.
With a NAME, only that server is audited. Commands run only in a sandbox, and no header or variable
is used, unless a flag says so.

Exit status: 1 for a difference, a FAILED check or a server that is not in the lock;
else 2 if there is no lock, a config was not read, or a server's tools were not compared; else 0.`,
		Example: `  lookout audit
  lookout audit notes
  lookout audit --fail-on breaking,payment --format sarif > lookout.sarif
  lookout audit --observatory https://lookout.example.com`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(a, args); err != nil {
				return err
			}
			limitMemory()
			var done func()
			f.project.Packages, done = a.packageStore()
			report, err := f.audit(cmd.Context())
			done()
			if err != nil {
				return err
			}
			if err := f.write(a, report); err != nil {
				return err
			}
			return statusOf(report)
		},
	}
	f.project.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.policy.FailOn, "fail-on", lock.DefaultFailOn(), "the `WORDS` for what gives exit status 1, with commas: "+strings.Join(lock.FailOnChoices(), ", "))
	flags.StringVar(&f.policyFile, "policy", "", "fail every server that the list of URLs and packages in `FILE` does not allow")
	flags.BoolVar(&f.policyOnly, "policy-only", false, "apply --policy and nothing else: no lock is needed, and no server is contacted")
	flags.StringVar(&f.policy.Observatory.URL, "observatory", "", "compare with the signed record of the observatory at `URL`")
	flags.StringVar(&f.policy.Observatory.Token, "token", "", "give the observatory this `TOKEN`; better set as LOOKOUT_TOKEN")
	flags.StringVar(&f.keys, "keys", "", "verify the observatory with the key document in `FILE`, not the one that it serves")
	flags.DurationVar(&f.policy.Observatory.MaxAge, "max-age", lock.DefaultMaxAge, "a differing record older than this `DURATION` tells nothing")
	flags.StringSliceVar(&f.share, "share-net", nil, "let servers in this private `CIDR` be named to the observatory")
	f.output.register(a, cmd)
	return cmd
}

func (f *auditFlags) complete(a *app, args []string) error {
	if err := f.output.complete(a); err != nil {
		return err
	}
	var paths []string
	paths, f.policy.Names = pathsAndNames(args)
	err := f.project.take(paths)
	if err != nil {
		return err
	}
	if f.policy.Observatory.Share, err = netguard.ParseRanges(f.share); err != nil {
		return fmt.Errorf("--share-net: %w", err)
	}
	if f.keys != "" {
		f.policy.Observatory.Keys, err = readKeyDocument(f.keys)
	}
	return err
}

func (f *auditFlags) audit(ctx context.Context) (_ *lock.Report, err error) {
	if f.policyFile != "" {
		if f.policy.Allowed, err = policy.Read(f.policyFile); err != nil {
			return nil, fmt.Errorf("--policy: %w", err)
		}
	}
	switch {
	case !f.policyOnly:
		return lock.Audit(ctx, f.project.Options, f.policy)
	case f.policyFile == "":
		return nil, errors.New("--policy-only needs --policy FILE")
	}
	return lock.Apply(ctx, f.project.Options, f.policy.Allowed, f.policy.Names)
}

func (f *auditFlags) write(a *app, report *lock.Report) error {
	return f.output.write(a, writers{
		json:     report,
		text:     func(w io.Writer) { term.Audit(w, report) },
		markdown: func(w io.Writer) error { return term.AuditMarkdown(w, report) },
		sarif:    func(w io.Writer) error { return term.AuditSARIF(w, report, pathInRepository(f.project.Places)) },
	})
}

// pathInRepository returns the project's path from the root of its git checkout, or "" outside one.
func pathInRepository(places config.Places) string {
	relative, _ := filepath.Rel(places.Root, places.Project)
	return filepath.ToSlash(relative)
}
