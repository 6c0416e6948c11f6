package suite

import (
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// Release is the version that this source is, or has grown from. server.json repeats it.
const Release = "0.2.0"

const modulePath = "github.com/mcplookout/lookout"

// cmd/dist sets these through the linker.
var version, commit string

// Commit returns the commit that was built, or nil if it is unknown or the tree was modified.
func Commit() *string {
	if known := thisBuild().commit; known != "" {
		return &known
	}
	return nil
}

// BuildVersion returns the binary's semantic version, without a "v". A build from a checkout that
// is not at a tag says so after a plus sign, as in 0.2.0+1a2b3c4d5e6f.modified.
func BuildVersion() string { return thisBuild().version }

type build struct{ version, commit string }

var thisBuild = sync.OnceValue(func() build {
	if version != "" {
		return build{version, commit}
	}
	info, _ := debug.ReadBuildInfo()
	return identify(info)
})

// identify reads what the go command recorded.
func identify(info *debug.BuildInfo) build {
	b := build{version: Release}
	// In a program that imports Lookout, the version and commit are that program's.
	if info == nil || info.Main.Path != modulePath {
		return b
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.commit = setting.Value
		}
	}
	// A module that was downloaded has no checkout, and names its commit only in a pseudo-version.
	short, _ := module.PseudoVersionRev(info.Main.Version)
	if len(b.commit) >= 12 {
		short = b.commit[:12]
	}
	switch {
	case slices.Contains(info.Settings, debug.BuildSetting{Key: "vcs.modified", Value: "true"}):
		return build{version: Release + "+" + strings.TrimPrefix(short+".modified", ".")}
	case semver.IsValid(info.Main.Version) && !module.IsPseudoVersion(info.Main.Version):
		b.version = strings.TrimPrefix(info.Main.Version, "v")
	case short != "":
		b.version += "+" + short
	}
	return b
}
