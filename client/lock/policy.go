package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/policy"
)

// Apply holds the project's entries to a list, and does nothing else: it needs no lock, and contacts no server.
func Apply(ctx context.Context, options Options, list *policy.List, names []string) (*Report, error) {
	p := newProject(options, new(lockFile))
	rows, err := p.holdTo(ctx, list)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(row judged) bool { return row.Name == name }) {
			return nil, fmt.Errorf("%q is neither a file nor a server of this project", name)
		}
	}
	p.report.PolicyOnly = true
	for _, row := range rows {
		if len(names) == 0 || slices.Contains(names, row.Name) {
			p.report.Servers = append(p.report.Servers, row.Server)
		}
	}
	p.report.settle()
	return p.report, nil
}

// judged is a server as a list finds it.
type judged struct {
	Server
	identity string
}

// holdTo reads the configs anew, since neither the lock's globs nor another lock in the checkout may
// hide one from the list. It adds them, and what could not be read, to the report.
func (p *project) holdTo(ctx context.Context, list *policy.List) ([]judged, error) {
	whole := newProject(p.Options, new(lockFile))
	search := config.Search{Ignores: list.Ignores}
	whole.Places = p.Places.WithSubfolders(ctx, search)
	var files []config.File
	if len(p.Configs) == 0 {
		files, whole.report.Problems = p.Places.ProjectFiles(ctx, search)
	}
	for _, path := range p.Configs {
		files = append(files, p.Places.File(path))
	}
	if files = p.Places.WithServerFiles(files); p.User {
		files = append(files, p.Places.UserFiles()...)
	}
	all, err := whole.readConfigs(files)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	// A lock can also remember a config that no search finds.
	for _, pair := range p.pairs {
		if w := pair.wanted; w != nil && !slices.ContainsFunc(all, func(other *wanted) bool { return other.identity == w.identity }) && !list.Ignores(w.entry.File.Name) {
			all = append(all, w)
		}
	}
	p.report.Configs = appendNew(p.report.Configs, whole.report.Configs)
	p.report.Problems = appendNew(p.report.Problems, whole.report.Problems)

	rows := make([]judged, len(all))
	for i, w := range all {
		row := p.row(&pair{wanted: w})
		if objection := list.Objection(ctx, p.Places, w.entry); objection != "" {
			// Nothing in the project, and no --fail-on, weighs this.
			row.Status, row.Reason, row.Message = NotAllowed, notAllowed, objection
			row.Findings = append(row.Findings, Finding{Rule: notAllowed, Message: objection, Effect: Fails})
		} else if skip := w.entry.Skip; skip != nil && !w.entry.Live() {
			row.Status, row.Reason, row.Message = Skipped, skip.Reason, skip.Message
		} else {
			row.Status, row.Message = Allowed, row.Target
		}
		rows[i] = judged{row, w.identity}
	}
	return rows, ctx.Err()
}

func appendNew[T comparable](all, more []T) []T {
	return append(all, slices.DeleteFunc(more, func(item T) bool { return slices.Contains(all, item) })...)
}

// withdrawForbidden takes the servers that the list does not allow out of an audit, so that they are
// neither contacted nor run, and returns their rows.
func (p *project) withdrawForbidden(ctx context.Context, list *policy.List, names []string) (forbidden []Server, err error) {
	if list == nil {
		return nil, nil
	}
	rows, err := p.holdTo(ctx, list)
	for _, row := range rows {
		if row.Status == NotAllowed && (len(names) == 0 || slices.Contains(names, row.Name)) {
			forbidden = append(forbidden, row.Server)
			p.pairs = slices.DeleteFunc(p.pairs, func(pair *pair) bool { return pair.wanted != nil && pair.wanted.identity == row.identity })
		}
	}
	return forbidden, err
}

var errPolicyException = errors.New("a lock cannot excuse a server from a policy; the policy's owner can add it to the list")
