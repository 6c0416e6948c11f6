package store

import (
	"errors"
	"testing"
)

func TestOnlyCreateMakesAnArchive(t *testing.T) {
	onBothOptions(t, func(t *testing.T, options Options) {
		for _, options.Access = range []Access{Write, Read, Copy, Write} {
			if _, err := Open(t.Context(), options); !errors.Is(err, ErrNoArchive) {
				t.Errorf("access %d: %v", options.Access, err)
			}
		}
		for _, options.Access = range []Access{Create, Write} {
			mustOpen(t, options)
		}
	})
}

func TestMigrationResumesTheOperatorsWatchAfterAnOptOut(t *testing.T) {
	onBothOptions(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		tracked, other := listed(t, s, "acme/tides", "https://tides.example/mcp")[0], listed(t, s, "acme/notes", "https://notes.example/mcp")[0]
		// Back to format 1, in which both have opted out.
		for _, text := range []string{
			`DROP INDEX states_by_availability`, `DROP INDEX endpoints_opted_out`, `ALTER TABLE runs DROP COLUMN availability`,
			`ALTER TABLE states DROP COLUMN availability`, `ALTER TABLE states DROP COLUMN fault_alerted`, `ALTER TABLE alerts DROP COLUMN unreachable`,
			`UPDATE endpoints SET opted_out_at = 1000, due_at = NULL, trusted = url LIKE '%tides%'`, `UPDATE hosts SET ready_at = NULL`,
		} {
			noError(t, s.exec(t.Context(), text))
		}
		begun := must(s.writer.db.BeginTx(t.Context(), nil))(t)
		noError(t, errors.Join(must(s.migrations())(t)[1].UpFnContext(t.Context(), begun), begun.Commit()))

		leases := must(s.Schedule.TakeLeases(t.Context(), epoch, epoch, 9))(t)
		if len(leases) != 1 || leases[0].Endpoint.ID != tracked.ID || must(s.Endpoints.ByID(t.Context(), other.ID))(t).Watched {
			t.Errorf("due: %+v", leases)
		}
	})
}
