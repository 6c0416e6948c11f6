package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
)

// release is what is being built. Its commit is empty unless the files are exactly that commit's.
type release struct {
	version, commit string
	date            time.Time
}

func identify() (release, error) {
	// Zip knows no earlier year.
	r := release{version: suite.Release, date: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
	if _, err := os.Stat(".git"); errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	head, headErr := output(exec.Command("git", "log", "-1", "--no-show-signature", "--format=%H %ct"))
	changes, changesErr := output(exec.Command("git", "status", "--porcelain", "--untracked-files=normal"))
	// These folders are embedded or shipped whole, whatever git ignores.
	ignored, ignoredErr := output(exec.Command("git", "ls-files", "--others", "--ignored", "--exclude-standard",
		"attest", "docs", "internal", "probe", "server", "store", "toolset"))
	tags, tagsErr := output(exec.Command("git", "tag", "--points-at", "HEAD", "--list", "v[0-9]*"))
	if err := errors.Join(headErr, changesErr, ignoredErr, tagsErr); err != nil {
		return r, err
	}
	for path := range strings.Lines(ignored) {
		if !strings.HasPrefix(filepath.Base(path), ".") {
			return r, fmt.Errorf("git ignores %s, but it could end up in the release; remove it", strings.TrimSpace(path))
		}
	}
	for tag := range strings.FieldsSeq(tags) {
		if tag != "v"+suite.Release {
			return r, fmt.Errorf("this commit is tagged %s, but suite.Release is %s; change it and server.json before you tag", tag, suite.Release)
		}
	}
	commit, stamp, _ := strings.Cut(strings.TrimSpace(head), " ")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	r.date = time.Unix(max(seconds, r.date.Unix()), 0).UTC()
	if changes == "" {
		r.commit = commit
	} else {
		r.version += "+" + commit[:12] + ".modified"
	}
	return r, err
}

// output runs a command, and passes on its complaints.
func output(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(cmd.Args[:2], " "), err)
	}
	return string(out), nil
}
