package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/file"
)

// The actions of an Edit.
const (
	Created   = "created"
	Updated   = "updated"
	Unchanged = "unchanged"
)

const maxLinesShown = 1000

// Edit is the change to one file.
type Edit struct {
	File   string `json:"file"`
	Holds  string `json:"holds"`
	Action string `json:"action"`
	// Removed and Added are the lines from the first difference to the last.
	Removed []string `json:"removed"`
	Added   []string `json:"added"`

	path string
	mode fs.FileMode
	data []byte
}

func plan(path, holds string, o Options, change func(text string) (string, error)) (Edit, error) {
	edit := Edit{File: o.Places.Name(path), Holds: holds, Action: Created, mode: 0o644}
	if o.User {
		edit.mode = 0o600
	}
	err := edit.prepare(path, o, change)
	if _, named := errors.AsType[*config.Problem](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", edit.File, err)
	}
	if err != nil {
		return Edit{}, fmt.Errorf("nothing was changed: %w", err)
	}
	return edit, nil
}

func (e *Edit) prepare(path string, o Options, change func(text string) (string, error)) error {
	// AGENTS.md is often a link to CLAUDE.md, and must stay one.
	e.path = followLinks(path)
	if relative, err := filepath.Rel(followLinks(o.Places.Project), e.path); !o.User && (err != nil || !filepath.IsLocal(relative)) {
		return errors.New("it is a link that leads out of the project")
	}
	var original []byte
	switch info, err := os.Lstat(e.path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Size() > config.MaxSize:
		return fmt.Errorf("it is larger than the limit of %d MiB", config.MaxSize>>20)
	default:
		e.Action, e.mode = Updated, info.Mode().Perm()
		if original, err = os.ReadFile(e.path); err != nil {
			return err
		}
	}
	before, err := file.Decode(original)
	if err != nil {
		return err
	}
	after, err := change(string(before))
	if err != nil {
		return err
	}
	if after == string(before) {
		e.Action = Unchanged
	}
	e.Removed, e.Added = differingLines(string(before), after)
	e.data = file.EncodeLike(original, []byte(after))
	return nil
}

// followLinks resolves the part of path that exists.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(followLinks(parent), filepath.Base(path))
	}
	return path
}

func (e *Edit) write() error {
	if err := os.MkdirAll(filepath.Dir(e.path), 0o755); err != nil {
		return err
	}
	return file.Write(e.path, e.data, e.mode)
}

// differingLines splits only the part that differs, since a file may have millions of lines.
func differingLines(before, after string) (removed, added []string) {
	first := func(text string) string { return text[:cmp.Or(strings.IndexByte(text, '\n')+1, len(text))] }
	last := func(text string) string { return text[strings.LastIndexByte(text[:len(text)-1], '\n')+1:] }
	bare := func(line string) string { return strings.TrimRight(line, "\r\n") }
	for before != "" && after != "" && bare(first(before)) == bare(first(after)) {
		before, after = before[len(first(before)):], after[len(first(after)):]
	}
	for before != "" && after != "" && bare(last(before)) == bare(last(after)) {
		before, after = strings.TrimSuffix(before, last(before)), strings.TrimSuffix(after, last(after))
	}
	split := func(text string) []string {
		lines := []string{}
		for line := range strings.Lines(text) {
			if len(lines) == maxLinesShown {
				return append(lines, "…")
			}
			lines = append(lines, bare(line))
		}
		return lines
	}
	return split(before), split(after)
}
