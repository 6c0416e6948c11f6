package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 12
	migrationLockID     = 0x6c6f6f6b6f7574 // "lookout"
)

func openPostgres(ctx context.Context, options Options) (*Store, error) {
	config, err := pgx.ParseConfig(options.PostgresURL)
	if err != nil {
		// The cause is left out because it can quote the password.
		return nil, errors.New("the database address is not valid; write it as postgres://USER:PASSWORD@HOST/DATABASE")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(planByIndex))
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)

	// pgx keeps its own prepared statements.
	shared := &pool{db: db}
	s := newStore(&database{writer: shared, reader: shared, postgres: true, options: options})
	if err := s.migratePostgres(ctx, config); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// planByIndex has every statement planned as SQLite would run it: nested loops over indexes. A
// prepared statement keeps its plan, so a scan that was chosen for an empty table would stay while
// the first sync fills it.
func planByIndex(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off; SET jit = off`)
	return err
}

// migratePostgres migrates under a lock that its connection holds, so that any number of
// processes can start at once.
func (s *database) migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("cannot reach PostgreSQL; check the address, and that the database exists: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, int64(migrationLockID)); err != nil {
		return fmt.Errorf("waiting for another process's migration: %w", err)
	}
	if err := s.checkFormat(ctx, s.reader); err != nil {
		return err
	}
	return s.migrate(ctx)
}

// deadlocked reports a transaction that PostgreSQL gave up in favour of another.
func deadlocked(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "40P01"
}
