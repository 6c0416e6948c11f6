// Package suite names the code that this binary judges with.
package suite

import (
	"crypto/sha1"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/mcplookout/lookout"
)

const modulePath = "github.com/mcplookout/lookout"

// A build outside a git checkout can set these with
// -ldflags "-X github.com/mcplookout/lookout/internal/suite.version=v1.2.3", and likewise commit.
var version, commit string

// Digest returns "sha512-" and what this command prints for the commit that was built:
//
//	git ls-tree -r -z --full-tree COMMIT -- checks.json internal/canon internal/x402 probe toolset |
//		openssl dgst -sha512 -binary | openssl base64 -A
func Digest() string { return digest() }

var digest = sync.OnceValue(func() string {
	sum, err := treeDigest(lookout.SuiteSources())
	if err != nil {
		panic(err) // reading embedded files cannot fail
	}
	return sum
})

// treeDigest hashes the listing that git would print for these files.
func treeDigest(files fs.FS) (string, error) {
	var paths []string
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	// Git orders by whole path, so that a.go comes before a/b.go.
	slices.Sort(paths)
	listing := sha512.New()
	for _, path := range paths {
		content, err := fs.ReadFile(files, path)
		if err != nil {
			return "", err
		}
		blob := sha1.New()
		fmt.Fprintf(blob, "blob %d\x00%s", len(content), content)
		fmt.Fprintf(listing, "100644 blob %x\t%s\x00", blob.Sum(nil), path)
	}
	return "sha512-" + base64.StdEncoding.EncodeToString(listing.Sum(nil)), nil
}

// Commit returns the commit that was built, or nil if it is unknown or the tree was modified.
func Commit() *string {
	if known := thisBuild().commit; known != "" {
		return &known
	}
	return nil
}

// BuildVersion returns the version of the binary, or "devel" if the build has none.
func BuildVersion() string { return thisBuild().version }

type build struct{ version, commit string }

var thisBuild = sync.OnceValue(func() build {
	info, _ := debug.ReadBuildInfo()
	return identify(build{version, commit}, info)
})

// identify fills in what the linker was not told from what the go command recorded.
func identify(b build, info *debug.BuildInfo) build {
	// In a program that imports Lookout, the version and commit are that program's.
	if info != nil && info.Main.Path == modulePath {
		if b.version == "" && info.Main.Version != "(devel)" {
			b.version = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" && b.commit == "" {
				b.commit = setting.Value
			}
		}
		if slices.Contains(info.Settings, debug.BuildSetting{Key: "vcs.modified", Value: "true"}) {
			b.commit = ""
		}
	}
	if b.version == "" {
		b.version = "devel"
	}
	return b
}
