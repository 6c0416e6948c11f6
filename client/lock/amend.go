package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
)

// ErrNotAmended wraps why Amend left the lock alone although it made the edit.
var ErrNotAmended = errors.New("the lock was not changed")

// Amend makes an edit of ours to one entry of the config at path, and pins the result so that the
// audit still passes. It accepts nothing else: an entry that already differed from the lock stays
// unapproved, unless it is now exactly Lookout's own. The report is nil if there was nothing to pin.
func Amend(ctx context.Context, options Options, path, name string, edit func() error) (*Report, error) {
	if _, err := os.Stat(options.lockPath()); err != nil {
		return nil, edit()
	}
	release, err := options.exclusive(ctx)
	var before *project
	if err == nil {
		defer release()
		before, err = open(ctx, options)
	}
	if editErr := edit(); editErr != nil {
		return nil, editErr
	}
	var after *project
	if err == nil {
		after, err = open(ctx, options)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotAmended, err)
	}
	file := options.Places.File(path).Name
	if _, shared := options.Places.Shared(file); !shared && !after.holdsUserServers() {
		return nil, nil
	}
	edited := func(pair *pair) bool {
		return pair.name() == name && pair.wanted != nil && pair.wanted.entry.Applies() && slices.Contains(pair.wanted.configs(), file)
	}
	was, is := slices.IndexFunc(before.pairs, edited), slices.IndexFunc(after.pairs, edited)
	switch {
	case is < 0, was >= 0 && before.pairs[was].wanted.identity == after.pairs[is].wanted.identity && after.pairs[is].asLocked():
		return nil, nil
	case was >= 0 && !before.pairs[was].asLocked() && !after.pairs[is].wanted.entry.IsLookout():
		return nil, fmt.Errorf("%w: the entry was not as locked; review it, and run `lookout lock %s`", ErrNotAmended, name)
	}
	report, err := after.accept(ctx, Request{}, func(pair *pair) bool {
		return edited(pair) || pair.name() == name && pair.wanted == nil && slices.Equal(pair.locked.Configs, []string{file})
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotAmended, err)
	}
	return report, nil
}

func (p *project) holdsUserServers() bool {
	return slices.ContainsFunc(p.lock.Servers, func(s lockedServer) bool {
		return slices.ContainsFunc(s.Configs, func(name string) bool {
			_, shared := p.Places.Shared(name)
			return !shared
		})
	})
}
