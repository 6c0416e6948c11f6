package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"
)

// maxKeptDependencies is how long Store.KeepDependencies keeps them.
const maxKeptDependencies = 24 * time.Hour

// resolution is an earlier answer of npm's, which takes seconds to give one.
type resolution struct {
	Tree *Tree
	At   time.Time
	// Packuments are all that npm read for it, or nil if that is not known. While the registry gives
	// the same ones, npm would give the same tree.
	Packuments []packument
}

func (r *Resolved) resolveNPMOrReuse(ctx context.Context) (*Tree, error) {
	// An observatory resolves a release once.
	if r.store.confined != nil {
		tree, _, err := r.resolveNPM(ctx)
		return tree, err
	}
	settings, err := r.npmSettings(ctx)
	if err != nil {
		return nil, err
	}
	name, earlier := r.earlierResolution(settings)
	if earlier.Tree != nil {
		if same, err := r.stillHolds(ctx, settings, earlier); same || err != nil {
			return earlier.Tree, err
		}
	}
	began := time.Now()
	tree, lock, err := r.resolveNPM(ctx)
	if err == nil {
		_ = writeJSON(name, resolution{tree, began, settings.packumentsOf(lock, filepath.Join(r.work.dir, "npm"))}) // it only saves time
	}
	return tree, err
}

func (r *Resolved) earlierResolution(settings *npmSettings) (name string, earlier resolution) {
	name = r.store.notePath(r.command.specs(), settings.digest)
	if readJSON(name, &earlier) != nil {
		return name, resolution{}
	}
	return name, earlier
}

// Prefetch has a Batch ask now what a later Resolve of the command will want to know. It starts no
// resolution, and only repeats requests that the registry has had before.
func (s *Store) Prefetch(ctx context.Context, command Command) {
	if s.batch == nil || command.Spec.Ecosystem != NPM || command.Err != nil {
		return
	}
	r, err := s.open(ctx, command)
	if err != nil {
		return
	}
	defer r.Close()
	if settings, err := r.npmSettings(ctx); err == nil {
		_, earlier := r.earlierResolution(settings)
		r.batch.unchanged(ctx, settings, earlier.Packuments)
	}
}

// stillHolds asks the registry whether an earlier resolution can stand for a new one.
func (r *Resolved) stillHolds(ctx context.Context, settings *npmSettings, earlier resolution) (bool, error) {
	if age := time.Since(earlier.At); !r.store.KeepDependencies || r.command.With != nil || age < 0 || age > maxKeptDependencies {
		return r.batch.unchanged(ctx, settings, earlier.Packuments), nil
	}
	own := slices.DeleteFunc(earlier.Packuments, func(p packument) bool { return p.Name != r.command.Spec.Name })
	if r.batch.unchanged(ctx, settings, own) {
		return true, nil
	}
	return r.stillOffered(ctx, earlier.Tree.Package)
}

// stillOffered asks the registry about the package alone, as npx does before it runs its copy.
func (r *Resolved) stillOffered(ctx context.Context, release Package) (bool, error) {
	spec := r.command.Spec
	output, err := r.npm(ctx, r.work.dir, "view", spec.Name+"@"+cmp.Or(spec.Version, "latest"), "version", "dist.integrity")
	var offered struct {
		Version string
		Digest  string `json:"dist.integrity"`
	}
	// A range that several versions meet gives a list, and is resolved anew.
	return json.Unmarshal(output, &offered) == nil && offered.Version == release.Version && offered.Digest == release.Digest, err
}
