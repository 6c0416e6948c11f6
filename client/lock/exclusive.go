package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// exclusive waits until no other process is changing the lock. The lock itself is replaced and not
// rewritten, so a file beside it is held, which is removed again to keep the checkout clean.
func (o Options) exclusive(ctx context.Context) (release func(), err error) {
	if o.DryRun {
		return func() {}, nil
	}
	path := o.lockPath() + ".busy"
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; remove it", path)
	}
	for {
		held := flock.New(path, flock.SetPermissions(0o644))
		if _, err := held.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				err = cause.Err
			}
			return nil, fmt.Errorf("writing %s: %w", o.lockPath(), err)
		}
		// The process before us may have removed the file that we waited for.
		ours, _ := held.Stat()
		if current, err := os.Stat(path); err == nil && os.SameFile(ours, current) {
			return func() {
				// Windows removes only a file that nobody has open.
				removed := os.Remove(path) == nil
				if _ = held.Close(); !removed {
					_ = os.Remove(path)
				}
			}, nil
		}
		_ = held.Close()
	}
}
