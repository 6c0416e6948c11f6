package record

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/store"
)

// ListedSpec returns what is started for a listing's package, if anything can be: the latest release,
// or the image that the listing names.
func ListedSpec(p store.Package) (packages.Spec, bool) {
	identifier := p.Identifier
	if first, _, _ := strings.Cut(identifier, "/"); p.Host != "" && !strings.ContainsAny(first, ".:") {
		identifier = p.Host + "/" + identifier
	}
	spec, ok := packages.Listed(p.Registry, identifier)
	if ok && spec.Ecosystem != packages.OCI {
		spec.Version = ""
	} else if ok && spec.Version == "" && p.Version != "" && !strings.HasSuffix(identifier, ":latest") {
		spec, ok = packages.Listed(p.Registry, identifier+":"+p.Version)
	}
	return spec, ok && p.NotStarted == ""
}

// start is how a package is started.
type start struct {
	spec      packages.Spec
	Arguments []string
	Variables []store.Variable
	Profile   string
}

// startOf follows the operator, or else the oldest listing, so that a newcomer cannot change what is shown.
func (r *Recorder) startOf(ctx context.Context, e store.Endpoint) (s start, err error) {
	if s.spec, err = packages.Parse(e.URL); err != nil {
		return s, err
	}
	s.Profile = e.Profile
	listings, err := r.options.Ledger.Archive.Listings.Naming(ctx, e.ID, 1)
	if err != nil || len(listings) == 0 {
		return s, err
	}
	for _, p := range listings[0].Details.Packages {
		if spec, ok := ListedSpec(p); ok && spec.Whole() == s.spec.Whole() {
			if s.Arguments, s.Variables = p.Arguments, p.Variables; !e.Trusted {
				s.spec = spec
			}
			break
		}
	}
	return s, nil
}

func (s start) digest() string {
	encoded, _ := json.Marshal(s) // it holds only strings and booleans
	return canon.Digest(encoded)
}

// environments are tried in turn. A placeholder for an optional variable can keep a server from
// starting, but listings also call optional what their servers insist on.
func (s start) environments() [][]string {
	var needed, all []string
	for _, v := range s.Variables {
		pair := v.Name + "=" + cmp.Or(v.Value, sandbox.Placeholder(v.Name))
		if all = append(all, pair); !v.Optional {
			needed = append(needed, pair)
		}
	}
	return slices.CompactFunc([][]string{needed, all}, slices.Equal)
}
