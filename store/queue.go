package store

import (
	"database/sql"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// Queue is a client of the job queue, which lives in the archive's database.
type Queue = river.Client[*sql.Tx]

// NewQueue makes a client of the job queue.
func (s Jobs) NewQueue(config *river.Config) (*Queue, error) {
	return river.NewClient(s.queueDriver(), config)
}

func (s *database) queueDriver() riverdriver.Driver[*sql.Tx] {
	if s.postgres {
		return withoutListener{riverdatabasesql.New(s.writer.db)}
	}
	return withoutListener{riversqlite.New(s.writer.db)}
}

// withoutListener makes River wake its own workers when a job is inserted. A process inserts jobs
// when it has free slots, so nothing is gained by telling the others, and SQLite's listener
// would poll the only writer twenty times a second.
type withoutListener struct{ riverdriver.Driver[*sql.Tx] }

func (withoutListener) SupportsListener() bool     { return false }
func (withoutListener) SupportsListenNotify() bool { return false }
