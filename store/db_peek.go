package store

import (
	"context"
	"database/sql"
	"path/filepath"
)

// TrackedRefs returns, in order, the refs with this prefix that the operator tracks, lookout/self
// among them. It is for shell completion, so unlike Open it makes and migrates nothing.
func TrackedRefs(ctx context.Context, options Options, prefix string, limit int) ([]string, error) {
	driver, address := "pgx", options.PostgresURL
	if address == "" {
		path, err := filepath.Abs(filepath.Join(options.Dir, SQLiteFile))
		if err != nil || !Exists(options.Dir) {
			return nil, err
		}
		driver, address = "sqlite", sqliteURI(path, "mode=ro")
	}
	db, err := sql.Open(driver, address)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return list(ctx, &pool{db: db}, column[string], `SELECT ref FROM listings
		WHERE ref >= $1 AND ref < $2 AND source IN ($3, $4) AND status = $5 ORDER BY ref LIMIT $6`,
		storable(prefix), storable(prefix)+"\U0010FFFF", string(SourceOperator), string(SourceSelf), string(Active), limit)
}
