package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcplookout/lookout/internal/file"
)

const (
	// DefaultMaxBytes is the size to which the cache is pruned.
	DefaultMaxBytes = 10 << 30
	maxInstallBytes = 4 << 30
	maxNoteBytes    = 64 << 20
	blockSize       = 4096
	keepNotes       = 30 * 24 * time.Hour
	lockRetry       = 20 * time.Millisecond
)

// The cache's folders: installed trees, small files that save work, and work in progress.
const treesDir, notesDir, workDir = "trees", "notes", "work"

// Store is the cache of packages. Several processes can use one at once, and any can be killed:
// a tree gets its name only when it is whole. The zero value is ready for use.
type Store struct {
	// Dir is the cache's folder; "" means $LOOKOUT_CACHE, or else lookout in the user's cache folder.
	Dir string
	// MaxBytes is the size to which the cache is pruned after each installation; 0 means DefaultMaxBytes.
	MaxBytes int64
	// KeepDependencies keeps an npm package's dependencies for a day while the package itself is the
	// same, much as npx does. Otherwise they are resolved as on a machine that has none.
	KeepDependencies bool
	// Transport, if set, carries the requests to image registries, which then get none of the user's logins.
	Transport http.RoundTripper
	// Progress, if set, is told of each slow step as it begins, perhaps from several goroutines.
	Progress func(step string)

	confined *confinement
	batch    *batch
}

// batch is what several resolutions need to learn only once.
type batch struct {
	mu        sync.Mutex
	settings  *npmSettings
	transport http.RoundTripper
	// packuments has for each one a function that reports whether the registry still gives it.
	packuments sync.Map
}

// Batch returns the store for one pass over many packages, which share most of their dependencies.
// It asks about each of those once, so it is not for keeping.
func (s *Store) Batch() *Store {
	batched := *s
	batched.batch = new(batch)
	return &batched
}

func (s *Store) path(parts ...string) string {
	dir := cmp.Or(s.Dir, os.Getenv("LOOKOUT_CACHE"))
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "" // making a folder there fails, and says what to set
		}
		dir = filepath.Join(cache, "lookout")
	}
	dir, _ = filepath.Abs(dir)
	return filepath.Join(append([]string{dir, "packages"}, parts...)...)
}

func (s *Store) notePath(key ...any) string { return s.path(notesDir, fileName(sum(key))+".json") }

func fileName(digest string) string { return strings.TrimPrefix(digest, "sha256:") }

func (s *Store) say(format string, args ...any) {
	if s.Progress != nil {
		s.Progress(fmt.Sprintf(format, args...))
	}
}

func (s *Store) maxBytes() int64 { return cmp.Or(s.MaxBytes, DefaultMaxBytes) }

func (s *Store) maxInstall() int64 { return min(s.maxBytes(), maxInstallBytes) }

func errTooLarge(limit int64) *Error {
	return failure(Unsupported, "it takes more disk than the limit of %d MiB", limit>>20)
}

// held is a folder that is not pruned while its lock is held. The system frees that when a process dies.
type held struct {
	dir  string
	lock *flock.Flock
}

const lockName = "lock"

// guarded runs change while no other process makes, takes or prunes a folder.
func (s *Store) guarded(ctx context.Context, change func() error) error {
	for _, dir := range []string{treesDir, notesDir, workDir} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			return fmt.Errorf("making the cache of packages: %w; set LOOKOUT_CACHE to a folder that can be written to", err)
		}
	}
	lock := flock.New(s.path(lockName))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()
	return change()
}

func hold(dir string) (*held, error) {
	lock := flock.New(filepath.Join(dir, lockName))
	return &held{dir, lock}, lock.RLock()
}

func (s *Store) newWork(ctx context.Context) (work *held, err error) {
	err = s.guarded(ctx, func() error {
		dir, err := os.MkdirTemp(s.path(workDir), "")
		if err == nil {
			work, err = hold(dir)
		}
		return err
	})
	return work, err
}

func (h *held) discard() {
	_ = h.lock.Close()
	_ = os.RemoveAll(h.dir)
}

// inUse may be called only under guarded.
func inUse(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockName))
	defer lock.Close()
	free, _ := lock.TryLock()
	return !free
}

// retire takes a folder out of use at once. Under guarded, that is quicker than deleting it.
func retire(dir string, into *held) error {
	bin, err := os.MkdirTemp(into.dir, "old")
	if err != nil {
		return err
	}
	return os.Rename(dir, filepath.Join(bin, "old"))
}

// Prune deletes what killed processes left, and the trees that were used longest ago until the rest
// fit MaxBytes. It keeps those in use.
func (s *Store) Prune(ctx context.Context) error {
	bin, err := s.newWork(ctx)
	if err != nil {
		return err
	}
	defer bin.discard()
	notes, _ := os.ReadDir(s.path(notesDir))
	var total int64
	for _, note := range notes {
		if info, err := note.Info(); err == nil && time.Since(info.ModTime()) > keepNotes {
			_ = os.Remove(s.path(notesDir, note.Name()))
		} else if err == nil {
			total += info.Size()
		}
	}
	return s.guarded(ctx, func() error {
		abandoned, workErr := os.ReadDir(s.path(workDir))
		for _, entry := range abandoned {
			if dir := s.path(workDir, entry.Name()); !inUse(dir) {
				_ = retire(dir, bin)
			}
		}
		trees, err := os.ReadDir(s.path(treesDir))
		used := map[string]time.Time{}
		for _, entry := range trees {
			if info, err := entry.Info(); err == nil {
				used[entry.Name()] = info.ModTime()
			}
		}
		slices.SortFunc(trees, func(a, b fs.DirEntry) int { return used[b.Name()].Compare(used[a.Name()]) })
		for _, entry := range trees {
			dir := s.path(treesDir, entry.Name())
			var m manifest
			_ = readJSON(filepath.Join(dir, manifestName), &m)
			if total += m.Bytes; total > s.maxBytes() && !inUse(dir) && retire(dir, bin) == nil {
				total -= m.Bytes
			}
		}
		return errors.Join(workErr, err)
	})
}

func readCapped(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxNoteBytes))
}

func readJSON(name string, into any) error {
	data, err := readCapped(name)
	if err == nil {
		data, err = file.Decode(data)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func writeJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return file.Write(name, data, 0o600)
}
