package lock

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/report"
)

// Local says how each server of the project stands to its lock, from the files alone.
func Local(ctx context.Context, places config.Places) ([]report.Local, error) {
	options := Options{Places: places}
	if path := Find(places); path != "" {
		options.Places.Project = filepath.Dir(path)
	} else if places.Root == "" && len(places.KnownFiles()) == 0 {
		return nil, nil // A client may start us in the home or the root folder, which is not to be searched.
	}
	p, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	var servers []report.Local
	for _, pair := range p.pairs {
		if pair.wanted != nil && !pair.wanted.entry.Applies() {
			continue
		}
		row := p.row(pair)
		server := report.Local{Name: row.Name, Config: row.Sources[0].File, Target: row.Target, Entry: report.EntryNotLocked}
		switch w, locked := pair.wanted, pair.locked; {
		case w == nil:
			server.Entry = report.EntryRemoved
		case locked == nil:
		case !p.verified(locked, w):
			server.Entry = report.EntryChanged
		default:
			server.Entry, server.Guarded = report.EntryAsLocked, p.guards(w.entry)
			p.describeLocked(&server, pair)
		}
		if w := pair.wanted; w != nil {
			if w.entry.Remote() {
				server.URL, _ = config.NewResolver(p.Places, w.entry.File, false).ForNetwork(w.entry.URL)
			} else if plan := w.plan(); plan != nil && plan.command != nil && plan.command.Spec.Name != "" {
				spec := plan.command.Spec
				written := spec.String()
				spec.Version = ""
				server.Aliases = []string{written, spec.String(), spec.Name, strings.TrimPrefix(written, spec.Ecosystem+":"), server.Package}
			}
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func (p *project) describeLocked(server *report.Local, pair *pair) {
	locked := pair.locked
	if locked.Resolved != nil && locked.Kind != kindRemote {
		server.Package = locked.Resolved.Ref()
	}
	if list, err := listOf(locked.Surface); err == nil {
		server.ToolCount, server.SurfaceFingerprint = new(list.Len()), list.Fingerprints().Surface.Digest
		server.Comparable = len(locked.Credentials) == 0 && locked.Kind == kindRemote
	}
	var row Server
	p.auditWithheld(&row, pair)
	server.Withheld = len(row.Findings)
}
