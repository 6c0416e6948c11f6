package packages

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/mcplookout/lookout/internal/netguard"
)

// MayBePrivate reports whether a confined store would fetch a package with a login, or from a registry
// that is not known to be public. It goes by the settings, since asking a public one would tell it the name.
func (s *Store) MayBePrivate(ctx context.Context, spec Spec) (bool, error) {
	if s.publicOnly() {
		return false, nil
	}
	switch spec.Ecosystem {
	case NPM:
		settings, err := s.npmSettings(ctx)
		return err == nil && settings.mayBePrivate(spec.Name, s.confined.mirrors.NPM), err
	case PyPI:
		return hasOwnIndex(s.confined.mirrors.PyPI), nil
	}
	ref, err := name.ParseReference(spec.written())
	if err != nil {
		return false, err
	}
	login, err := authn.Resolve(ctx, authn.DefaultKeychain, ref.Context())
	if err != nil {
		return false, imageFailure(ctx, err)
	}
	internal, _ := netguard.LookUpInternal(ctx, (&url.URL{Host: ref.Context().RegistryStr()}).Hostname())
	return internal || login != authn.Anonymous, nil
}

func (s *npmSettings) mayBePrivate(name, mirror string) bool {
	if registry := s.registry(name); registry != strings.TrimRight(s.Registry, "/") {
		return registry != strings.TrimRight(mirror, "/")
	}
	// In the public registry, only a package with a scope can be private.
	address, err := url.Parse(s.packumentURL(name))
	return err != nil || name[0] == '@' && s.authorization(address.Host, address.EscapedPath()) != ""
}

// hasOwnIndex reports whether uv's variables or files name an index other than the mirror.
func hasOwnIndex(mirror string) bool {
	for _, variable := range []string{"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"} {
		if value := os.Getenv(variable); value != "" && value != mirror {
			return true
		}
	}
	home, _ := os.UserHomeDir()
	files := []string{os.Getenv("UV_CONFIG_FILE")}
	for _, dir := range append(filepath.SplitList(os.Getenv("XDG_CONFIG_DIRS")), os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"), "/etc/xdg", "/etc") {
		files = append(files, filepath.Join(dir, "uv", "uv.toml"))
	}
	return slices.ContainsFunc(files, func(file string) bool {
		return containsAny(strings.Join(fileLines(file), " "), "index", "find-links")
	})
}
