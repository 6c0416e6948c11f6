package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/mcplookout/lookout/internal/file"
)

// format is the number of the last migration. Each is one file for each database, run as it stands.
const format = 10

//go:embed migrations
var migrationFiles embed.FS

const (
	versionTable  = "archive_versions"
	formatIsKnown = `NOT EXISTS (SELECT 1 FROM ` + versionTable + ` WHERE version_id > $1)`
)

var errMigrated = errors.New("a newer Lookout has migrated the archive, so this process may no longer write to it; upgrade Lookout and restart")

// checkFormat refuses a database that migrate must not touch. It only reads.
func (s *database) checkFormat(ctx context.Context, q querier) error {
	tables, err := list(ctx, q, column[string], s.dialect(`SELECT name FROM sqlite_schema WHERE type = 'table'`,
		`SELECT relname::text FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)`))
	if err != nil {
		return fmt.Errorf("reading the archive's format: %w", err)
	}
	if !slices.Contains(tables, versionTable) {
		// A PostgreSQL database may hold others' tables beside ours.
		if slices.Contains(tables, "log_head") || !s.postgres && len(tables) > 0 {
			return errors.New("the database is not an archive of any released Lookout, and was left as it is; start a new one elsewhere")
		}
		if s.options.Access != Create {
			return ErrNoArchive
		}
		return nil
	}
	queue, err := s.queueMigrator()
	if err != nil {
		return err
	}
	for _, part := range []struct {
		name, table, column string
		known               int
	}{
		{"the archive", versionTable, "version_id", format},
		{"the archive's job queue", "river_migration", "version", len(queue.AllVersions())},
	} {
		if !slices.Contains(tables, part.table) {
			continue
		}
		stored, err := one(ctx, q, column[int], `SELECT coalesce(max(`+part.column+`), 0) FROM `+part.table)
		if err != nil {
			return fmt.Errorf("reading the format of %s: %w", part.name, err)
		}
		if stored > part.known {
			return file.NewerFormat(part.name, stored, part.known)
		}
	}
	return nil
}

// fence fails a transaction on an archive that a newer version has migrated since it was opened.
// On PostgreSQL the read also holds a lock that a migration waits for.
func (t *tx) fence(ctx context.Context) {
	const known = `SELECT 1 WHERE ` + formatIsKnown
	if t.postgres {
		t.execOr(ctx, errMigrated, known, format)
	} else if t.ids(ctx, known, format) == nil {
		t.fail(errMigrated)
	}
}

func (s *database) migrate(ctx context.Context) error {
	migrations, err := s.migrations()
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.Dialect(s.dialect("sqlite3", "postgres")), s.writer.db, nil,
		goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true), goose.WithTableName(versionTable))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	const insufficientPrivilege = "42501"
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == insufficientPrivilege {
		return fmt.Errorf("this PostgreSQL user may not make the archive's tables; make it the database's owner: %w", refusal)
	} else if err != nil {
		return fmt.Errorf("migrating the archive: %w", err)
	}
	queue, err := s.queueMigrator()
	if err == nil {
		_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return fmt.Errorf("migrating the job queue: %w", err)
	}
	return nil
}

func (s *database) migrations() ([]*goose.Migration, error) {
	files, err := fs.Glob(migrationFiles, "migrations/"+s.dialect("sqlite", "postgres")+"/*.sql")
	if err != nil {
		return nil, err
	}
	var migrations []*goose.Migration
	for i, name := range files {
		up := func(ctx context.Context, tx *sql.Tx) error {
			script, err := migrationFiles.ReadFile(name)
			if err == nil {
				_, err = tx.ExecContext(ctx, s.dialect("", `LOCK TABLE `+versionTable+`;`)+string(script))
			}
			if err == nil && strings.HasSuffix(name, "_availability.sql") {
				err = fillAvailability(ctx, tx)
			}
			return err
		}
		migrations = append(migrations, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: up}, nil))
	}
	return migrations, nil
}

func (s *database) queueMigrator() (*rivermigrate.Migrator[*sql.Tx], error) {
	return rivermigrate.New(s.queueDriver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
}
