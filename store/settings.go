package store

import (
	"context"
	"errors"
)

// Setting returns a value that all processes on the archive share, or "" if it is not set.
func (s *Store) Setting(ctx context.Context, name string) (string, error) {
	value, err := one(ctx, s.reader, column[string], `SELECT value FROM settings WHERE name = $1`, name)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return value, err
}

// SetSetting sets a shared value.
func (s *Store) SetSetting(ctx context.Context, name, value string) error {
	return s.write(ctx, func(t *tx) error { return t.setSetting(ctx, name, value) })
}

func (t *tx) setSetting(ctx context.Context, name, value string) error {
	return t.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// InitSetting sets a shared value unless it is set already, and returns the value that stands.
func (s *Store) InitSetting(ctx context.Context, name, value string) (string, error) {
	if standing, err := s.Setting(ctx, name); standing != "" || err != nil {
		return standing, err
	}
	if err := s.exec(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, name, value); err != nil {
		return "", err
	}
	return s.Setting(ctx, name)
}
