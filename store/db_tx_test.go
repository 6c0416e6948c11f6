package store

import (
	"errors"
	"testing"
)

func TestATransactionKeepsItsFirstErrorAndStoresNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, first := t.Context(), errors.New("the first")
		for name, fail := range map[string]func(*tx){
			"a write":       func(tx *tx) { tx.exec(ctx, `INSERT INTO settings (name, value) VALUES ('before', 'again')`) },
			"a read":        func(tx *tx) { tx.ids(ctx, `SELECT id FROM nowhere`) },
			"a missing row": func(tx *tx) { tx.id(ctx, `SELECT id FROM hosts`) },
			"no change":     func(tx *tx) { tx.execOr(ctx, first, `DELETE FROM hosts`) },
		} {
			err := s.write(ctx, func(tx *tx) {
				tx.setSetting(ctx, "before", "set")
				fail(tx)
				tx.setSetting(ctx, "after", "set")
				tx.execOr(ctx, ErrLeaseLost, `DELETE FROM hosts`)
			})
			stored := must(s.Settings.Get(ctx, "before"))(t) + must(s.Settings.Get(ctx, "after"))(t)
			if err == nil || errors.Is(err, ErrLeaseLost) || name == "no change" && !errors.Is(err, first) || stored != "" {
				t.Errorf("%s: got %v, and %q is stored", name, err, stored)
			}
		}
	})
}
