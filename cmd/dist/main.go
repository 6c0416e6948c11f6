// Command dist builds the release archives. Its arguments are platforms, such as linux/amd64.
// Run it from the top of the checkout, as make dist does.
//
// An archive's bytes depend only on the commit and the version of Go.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const sumsName = "SHA256SUMS"

func main() {
	log.SetFlags(0)
	log.SetPrefix("dist: ")
	if err := run("dist", os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(out string, names []string) error {
	platforms, err := parsePlatforms(names)
	if err != nil {
		return err
	}
	release, err := identify()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "lookout-dist")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	common, err := commonFiles(release, scratch)
	if err != nil {
		return err
	}
	if err := prepare(out); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range platforms {
		files, err := platform.files(release, scratch)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", platform.os, platform.arch, err)
		}
		folder := fmt.Sprintf("lookout_%s_%s_%s", release.version, platform.os, platform.arch)
		name, pack := folder+".tar.gz", packTar
		if platform.os == "windows" {
			name, pack = folder+".zip", packZip
		}
		archive, err := pack(folder, append(files, common...), release.date)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, sumsName), []byte(sums.String()), 0o644)
}

// prepare makes the folder, and removes an earlier run's archives, which the new sums would not cover.
func prepare(out string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(out)
	for _, entry := range entries {
		name := entry.Name()
		archive := strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".zip")
		if name == sumsName || archive && strings.HasPrefix(name, "lookout_") && strings.Count(name, "_") == 3 {
			err = errors.Join(err, os.Remove(filepath.Join(out, name)))
		}
	}
	return err
}
