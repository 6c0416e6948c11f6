package store

import (
	"context"
	"time"
)

// AuthoritiesSetting holds the certificate authorities, in PEM form, that are trusted beside the system's.
const AuthoritiesSetting = "certificate_authorities"

// Get returns a value that all processes on the archive share, or "" if it is not set.
func (s Settings) Get(ctx context.Context, name string) (string, error) {
	return optional(one(ctx, s.reader, column[string], `SELECT value FROM settings WHERE name = $1`, name))
}

// Recent is Get for a value that every run or lookup reads. It can miss, for up to a
// second, a change that another process made.
func (s Settings) Recent(ctx context.Context, name string) (string, error) {
	if cached, found := s.settings.Load(name); found && time.Since(cached.(recentSetting).readAt) < time.Second {
		return cached.(recentSetting).value, nil
	}
	readAt := time.Now()
	value, err := s.Get(ctx, name)
	if err == nil {
		s.settings.Store(name, recentSetting{value, readAt})
	}
	return value, err
}

type recentSetting struct {
	value  string
	readAt time.Time
}

// Set sets a shared value.
func (s Settings) Set(ctx context.Context, name, value string) error {
	defer s.settings.Clear()
	return s.write(ctx, func(t *tx) { t.setSetting(ctx, name, value) })
}

func (t *tx) setSetting(ctx context.Context, name, value string) {
	t.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// Init sets a shared value unless it is set already, and returns the value that stands.
func (s Settings) Init(ctx context.Context, name, value string) (string, error) {
	if standing, err := s.Get(ctx, name); standing != "" || err != nil {
		return standing, err
	}
	defer s.settings.Clear()
	if err := s.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, name, value); err != nil {
		return "", err
	}
	return s.Get(ctx, name)
}
