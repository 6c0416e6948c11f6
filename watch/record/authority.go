package record

import (
	"context"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
)

// authorities follows the archive's certificate authorities, which another process can change.
type authorities struct {
	mu     sync.Mutex
	readAt time.Time
}

// readSince sees that those in use were read after a time.
func (a *authorities) readSince(ctx context.Context, settings store.Settings, since time.Time) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.readAt.After(since) {
		return nil
	}
	now := time.Now()
	kept, err := settings.Get(ctx, store.AuthoritiesSetting)
	if err == nil {
		a.readAt = now
		netguard.SetAuthorities(kept)
	}
	return err
}

// withAuthorities makes a run, and makes a silent one again if an authority has just been added,
// as it is when an endpoint is tracked with --ca-file.
func (r *Recorder) withAuthorities(ctx context.Context, run func() (*Run, error)) (*Run, error) {
	settings, began := r.options.Ledger.Archive.Settings, time.Now()
	if err := r.authorities.readSince(ctx, settings, began.Add(-time.Second)); err != nil {
		return nil, err
	}
	used := netguard.Roots()
	made, err := run()
	if err != nil || made.Run.Outcome != store.Silent {
		return made, err
	}
	if err := r.authorities.readSince(ctx, settings, began); err != nil {
		return nil, err
	}
	if netguard.Roots() != used {
		return run()
	}
	return made, nil
}
