// Package suite names the code that this binary judges with.
package suite

import (
	"crypto/sha1"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/mcplookout/lookout"
)

// Digest returns "sha512-" and what this command prints for the commit that was built:
//
//	git ls-tree -r -z --full-tree COMMIT -- checks.json internal/canon internal/x402 probe toolset |
//		openssl dgst -sha512 -binary | openssl base64 -A
func Digest() string { return digest() }

var digest = sync.OnceValue(func() string {
	sum, err := treeDigest(lookout.Suite())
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
