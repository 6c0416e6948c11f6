package packages

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const manifestName, filesDir = "manifest.json", "files"

// manifest describes an installed tree.
type manifest struct {
	Bytes int64
	// Content is a digest of the files, and Stamps one of their sizes and times, which is quick to check.
	Content, Stamps string
	// Interpreter is the Python that the tree was installed for.
	Interpreter string
	Image       *imageConfig
}

type installed struct {
	*held
	manifest
}

func (i *installed) files() string { return filepath.Join(i.dir, filesDir) }

// install puts the tree in the cache, unless it is there and unaltered.
func (r *Resolved) install(ctx context.Context) error {
	if r.installed != nil {
		return nil
	}
	dir := r.store.path(treesDir, fileName(sum([]string{r.Tree.Sum(), r.command.Python, runtime.GOOS, runtime.GOARCH})))
	if err := r.store.guarded(ctx, func() error { r.installed = take(dir); return nil }); err != nil {
		return err
	}
	altered := r.installed
	if altered != nil {
		if altered.intact() {
			return nil
		}
		_, r.installed = altered.lock.Close(), nil
	}

	r.store.say("Fetching %s", r.Tree.Ref())
	draft := filepath.Join(r.work.dir, "draft")
	if err := r.fetch(ctx, draft); err != nil {
		return err
	}
	err := r.store.guarded(ctx, func() error {
		// Another process may have been quicker.
		if r.installed = take(dir); r.installed != nil {
			if r.installed.intact() {
				return nil
			}
			_ = r.installed.lock.Close()
		}
		_ = retire(dir, r.work)
		err := os.Rename(draft, dir)
		if r.installed = take(dir); r.installed == nil {
			return fmt.Errorf("the package could not be put in the cache: %w", err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.store.Prune(ctx)
}

// take holds an installed tree, or gives nil.
func take(dir string) *installed {
	var m manifest
	if readJSON(filepath.Join(dir, manifestName), &m) != nil {
		return nil
	}
	h, err := hold(dir)
	if err != nil {
		return nil
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	return &installed{h, m}
}

// intact reads the files only if their sizes or times have changed, as when a CI cache was restored.
func (i *installed) intact() bool {
	if i.Interpreter != interpreterOf(i.files()) {
		return false
	}
	if stamps, _, err := digestFiles(i.files(), false); err != nil || stamps == i.Stamps {
		return err == nil
	}
	content, _, err := digestFiles(i.files(), true)
	return err == nil && content == i.Content
}

func interpreterOf(dir string) string {
	if _, err := os.Lstat(filepath.Join(dir, "pyvenv.cfg")); err != nil {
		return ""
	}
	python, _ := filepath.EvalSymlinks(filepath.Join(dir, "bin", "python"))
	return python
}

func (r *Resolved) fetch(ctx context.Context, draft string) (err error) {
	files := filepath.Join(draft, filesDir)
	if err := os.MkdirAll(files, 0o700); err != nil {
		return err
	}
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	ctx, stop := limitDisk(ctx, files, r.store.maxInstall())
	defer stop()
	var m manifest
	switch r.Tree.Ecosystem {
	case NPM:
		err = r.installNPM(ctx, files)
	case PyPI:
		err = r.installPyPI(ctx, files)
	default:
		m.Image, err = r.installImage(ctx, files)
	}
	if err != nil {
		return err
	}
	if m.Stamps, m.Bytes, err = digestFiles(files, false); err != nil {
		return err
	}
	if m.Bytes > r.store.maxInstall() {
		return errTooLarge(r.store.maxInstall())
	}
	if m.Content, _, err = digestFiles(files, true); err != nil {
		return err
	}
	m.Interpreter = interpreterOf(files)
	return writeJSON(filepath.Join(draft, manifestName), m)
}

// limitDisk stops an installation that keeps growing, since npm and uv have no such limit. They hold
// a second copy in their caches, two folders up.
func limitDisk(ctx context.Context, files string, limit int64) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		// Measuring takes at most a twentieth of the time.
		for pause := 2 * time.Second; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			began := time.Now()
			if _, size, _ := digestFiles(filepath.Dir(filepath.Dir(files)), false); size > 3*limit {
				cancel(errTooLarge(limit))
			}
			pause = max(pause, 20*time.Since(began))
		}
	}()
	return ctx, func() { cancel(nil) }
}

// digestFiles sums up the files and links below dir, by their content or else by their times.
func digestFiles(dir string, content bool) (digest string, size int64, err error) {
	hash := sha256.New()
	err = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if size += blockSize; err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		fmt.Fprintf(hash, "%q %v %d\n", name[len(dir):], info.Mode(), info.Size())
		switch {
		case !info.Mode().IsRegular():
			target, _ := os.Readlink(name)
			fmt.Fprintf(hash, "%q\n", target)
		case !content:
			fmt.Fprintln(hash, info.ModTime().UnixNano())
		default:
			f, err := os.Open(name)
			if err != nil {
				return err
			}
			defer f.Close()
			_, err = io.Copy(hash, f)
			return err
		}
		return nil
	})
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), size, err
}
