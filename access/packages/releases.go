package packages

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/semver"
)

// Offers reports whether a spec still means a release, where the registry can say so without a
// resolution. False leaves it to Resolve.
func (s *Store) Offers(ctx context.Context, spec Spec, release Package) (bool, error) {
	if spec.Ecosystem != NPM || release.Digest == "" {
		return false, nil
	}
	r, err := s.open(ctx, Command{Spec: spec})
	if err != nil {
		return false, err
	}
	defer r.Close()
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	return r.stillOffered(ctx, release)
}

// ReleaseBetween returns the earliest version after one and before the resolved one, or "" if there is
// none. An image's tags have no order.
func (r *Resolved) ReleaseBetween(ctx context.Context, after string) (version string, err error) {
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	switch earlier := (Spec{Ecosystem: r.Tree.Ecosystem, Version: after}); {
	case !earlier.Exact() || after == r.Tree.Version:
	case earlier.Ecosystem == NPM:
		version, err = r.npmBetween(ctx, after)
	case earlier.Ecosystem == PyPI:
		version, err = r.pypiBetween(ctx, after)
	}
	return version, err
}

func (r *Resolved) npmBetween(ctx context.Context, after string) (string, error) {
	output, err := r.npm(ctx, r.work.dir, "view", r.Tree.Name+"@"+r.Tree.Version, "versions")
	var versions oneOrMany
	if err != nil || json.Unmarshal(output, &versions) != nil {
		return "", err
	}
	compare := func(a, b string) int { return semver.Compare("v"+a, "v"+b) }
	versions = slices.DeleteFunc(versions, func(v string) bool {
		return !pattern().npmVersion.MatchString(v) || semver.Prerelease("v"+v) != "" || compare(v, after) <= 0 || compare(v, r.Tree.Version) >= 0
	})
	if len(versions) == 0 {
		return "", nil
	}
	return slices.MinFunc(versions, compare), nil
}

func (r *Resolved) pypiBetween(ctx context.Context, after string) (string, error) {
	wanted := r.Tree.Name + ">" + after + ",<" + r.Tree.Version
	if err := os.WriteFile(filepath.Join(r.work.dir, "between.in"), []byte(wanted), 0o600); err != nil {
		return "", err
	}
	output, err := r.uv(ctx, "pip", "compile", "between.in", "--python-version", r.Tree.Python, "--resolution", "lowest-direct",
		"--generate-hashes", "--no-deps", "--no-build", "--no-header", "--no-annotate", "--no-python-downloads")
	if err = uvFailure(err); err != nil && (ctx.Err() != nil || ReasonOf(err) == RegistryUnavailable) {
		return "", err
	}
	if releases, _ := readRequirements(string(output)); len(releases) > 0 {
		return releases[0].Version, nil
	}
	return "", nil
}
