package packages

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

// wantTree resolves tides, and checks the versions and whether it took npm to learn them.
func wantTree(t *testing.T, reg *registries.Registries, want string, byNPM bool) *Tree {
	t.Helper()
	requests, fromNPM := reg.Requests.Load(), reg.FromNPM.Load()
	tree := resolve(t, new(Store), "npx tides").Tree
	var got []string
	for _, d := range tree.all() {
		got = append(got, d.Name+"@"+d.Version)
	}
	if asked := reg.FromNPM.Load() > fromNPM; strings.Join(got, " ") != want || asked != byNPM || reg.Requests.Load() == requests {
		t.Errorf("got %s (by npm: %v) with %d requests; want %s (%v)", got, asked, reg.Requests.Load()-requests, want, byNPM)
	}
	return tree
}

func TestAnUnchangedTreeIsConfirmedWithoutNPM(t *testing.T) {
	reg := start(t, "npm")
	reg.RequireLogin("Bearer sesame")
	t.Setenv("TIDES_TOKEN", "sesame")
	writeFile(filepath.Join(os.Getenv("HOME"), ".npmrc"), "\ufeff"+strings.TrimPrefix(reg.URL, "http:")+"/:_authToken = ${TIDES_TOKEN} ; ours\r\n")
	reg.PublishNPM(registries.NPM{Name: "@s/words", Version: "1.0.0"})
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0", Manifest: `"dependencies":{"alias":"npm:@s/words@1"}`})
	wantTree(t, reg, "tides@1.0.0 @s/words@1.0.0", true)
	wantTree(t, reg, "tides@1.0.0 @s/words@1.0.0", false)
	reg.PublishNPM(registries.NPM{Name: "@s/words", Version: "1.1.0"})
	wantTree(t, reg, "tides@1.0.0 @s/words@1.1.0", true)
}

func TestNoChangeHidesBehindAnEarlierResolution(t *testing.T) {
	testbed.Slow(t)
	reg := start(t, "npm")
	reg.AllowCaching()
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0"})
	first := wantTree(t, reg, "tides@1.0.0", true)
	wantTree(t, reg, "tides@1.0.0", false)
	reg.PublishNPM(registries.NPM{Name: "tides", Version: "1.0.0", Main: "other"})
	if !wantTree(t, reg, "tides@1.0.0", true).Since(first).Bytes {
		t.Error("other bytes went unnoticed")
	}
	reg.SetDown(true)
	wantRefusal(t, "npx tides", RegistryUnavailable)
	reg.SetDown(false)
	reg.WithdrawNPM("tides", "1.0.0")
	wantRefusal(t, "npx tides", NotFound)

	reg.PublishNPM(registries.NPM{Name: "tides", Version: "2.0.0", Manifest: `"optionalDependencies":{"later":"1"}`})
	wantTree(t, reg, "tides@2.0.0", true)
	reg.PublishNPM(registries.NPM{Name: "later", Version: "1.0.0"})
	wantTree(t, reg, "tides@2.0.0 later@1.0.0", true)

	// An optional dependency that lacks one of its own.
	reg.PublishNPM(registries.NPM{Name: "later", Version: "1.0.0", Manifest: `"dependencies":{"last":"1"}`})
	resolve(t, new(Store), "npx tides")
	reg.PublishNPM(registries.NPM{Name: "last", Version: "1.0.0"})
	wantTree(t, reg, "tides@2.0.0 last@1.0.0 later@1.0.0", true)
	reg.PublishNPM(registries.NPM{Name: "later", Version: "1.0.0"})

	// The registry moves, in npm's global file.
	other, prefix := registries.Start(t), t.TempDir()
	other.PublishNPM(registries.NPM{Name: "tides", Version: "3.0.0"})
	t.Setenv("npm_config_prefix", prefix)
	t.Setenv("npm_config_registry", "")
	t.Setenv("NPM_CONFIG_GLOBALCONFIG", "")
	writeFile(filepath.Join(prefix, "etc", "npmrc"), "registry="+reg.URL+"/npm/")
	wantTree(t, reg, "tides@2.0.0 later@1.0.0", true)
	writeFile(filepath.Join(prefix, "etc", "npmrc"), "registry="+other.URL+"/npm/")
	wantTree(t, other, "tides@3.0.0", true)
	wantTree(t, other, "tides@3.0.0", false)
}

func TestABatchAsksAboutEachNameOnce(t *testing.T) {
	testbed.Slow(t)
	reg := start(t, "npm")
	reg.PublishNPM(registries.NPM{Name: "words", Version: "1.0.0"})
	for _, name := range []string{"tides", "winds"} {
		reg.PublishNPM(registries.NPM{Name: name, Version: "1.0.0", Manifest: `"dependencies":{"words":"1"}`})
		resolve(t, new(Store), "npx "+name)
	}
	before, store := reg.Requests.Load(), new(Store).Batch()
	store.Prefetch(t.Context(), command("npx tides"))
	store.Prefetch(t.Context(), command("npx never-resolved"))
	if got := reg.Requests.Load() - before; got != 2 {
		t.Errorf("it made %d requests ahead", got)
	}
	resolve(t, store, "npx tides")
	resolve(t, store, "npx winds")
	if got := reg.Requests.Load() - before; got != 3 {
		t.Errorf("it made %d requests", got)
	}
}

func TestWhichNPMPackagesMayBePrivate(t *testing.T) {
	for _, c := range []struct {
		name, key, value string
		want             bool
	}{
		{"@corp/x", "fund", "false", false},
		{"@corp/x", "//public.test/:_authToken", "t", true},
		{"x", "//public.test/:_authToken", "t", false},
		{"x", "registry", "https://corp.test", true},
		{"x", "registry", "https://mirror.test", false},
		{"@corp/x", "@corp:registry", "https://corp.test", true},
		{"@other/x", "@corp:registry", "https://corp.test", false},
	} {
		s := npmSettings{npmPlaces: npmPlaces{Registry: "https://public.test/"}, values: map[string]string{c.key: c.value}}
		if s.mayBePrivate(c.name, "https://mirror.test/") != c.want {
			t.Errorf("%s with %s: want %v", c.name, c.key, c.want)
		}
	}
}

func TestAScopeThatIsTheDefaultLendsItsRegistry(t *testing.T) {
	testbed.Slow(t)
	_, private := start(t, "npm"), registries.Start(t)
	private.PublishNPM(registries.NPM{Name: "tides", Version: "2.0.0"})
	writeFile(filepath.Join(os.Getenv("HOME"), ".npmrc"), "scope=corp\n@corp:registry="+private.URL+"/npm/")
	wantTree(t, private, "tides@2.0.0", true)
	wantTree(t, private, "tides@2.0.0", false)
	if !testbed.Must(new(Store).npmSettings(t.Context())).mayBePrivate("tides", os.Getenv("LOOKOUT_NPM_MIRROR")) {
		t.Error("it was taken for a public package")
	}
}

func TestALoginGoesOnlyWhereNPMSendsIt(t *testing.T) {
	s := npmSettings{values: map[string]string{
		"//a.test/:_authToken": "wide", "//a.test/team:_auth": "dGVhbQ==", "//b.test:8443/:username": "ada", "//b.test:8443/:_password": "cHc=",
	}}
	for address, want := range map[string]string{
		"a.test/x": "Bearer wide", "a.test/team/x": "Basic dGVhbQ==", "a.test/teams/x": "Bearer wide", "b.test:8443/x": "Basic YWRhOnB3", "b.test/x": "", "a.test.other/x": "",
	} {
		host, path, _ := strings.Cut(address, "/")
		if got := s.authorization(host, "/"+path); got != want {
			t.Errorf("%s gets %q", address, got)
		}
	}
}
