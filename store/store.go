// Package store is the archive: listings, endpoints, runs, events and the log, on SQLite or
// PostgreSQL. It is the only package with SQL. The schema is in migrations, and the db_* files open,
// migrate, query and copy either database.
//
// A type that is stored as JSON may gain fields. None may be renamed, retyped or given a new meaning.
package store

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// ErrNotFound is returned when the one thing asked for is not in the archive.
var ErrNotFound = errors.New("not in the archive")

// ErrDamaged is returned when stored bytes are not what was written.
var ErrDamaged = errors.New("stored data is damaged (lookout fsck names the damage)")

// Options says where the archive is.
type Options struct {
	// Dir is the data folder. It holds the SQLite file.
	Dir string
	// PostgresURL, when set, is used in place of the SQLite file.
	PostgresURL string
	Access      Access
}

// Access says what an archive is opened for.
type Access int

const (
	// Create makes the archive if there is none. The others then give ErrNoArchive.
	Create Access = iota
	// Write needs an archive that can be written.
	Write
	// Read does too without space on the disk; writes then fail.
	Read
	// Copy is Read for Snapshot alone, which an archive that could not be migrated allows too.
	Copy
)

// ErrNoArchive is returned when there is no archive, and none was to be made.
var ErrNoArchive = errors.New("there is no archive")

// Store is an open archive, in parts by subject: hand a caller the parts that it uses. It is safe
// for concurrent use, and beside other processes.
type Store struct {
	*database
	Listings    Listings
	Directory   Directory
	Endpoints   Endpoints
	Runs        Runs
	Blobs       Blobs
	Events      Events
	Baselines   Baselines
	Corrections Corrections
	Schedule    Schedule
	Jobs        Jobs
	Log         Log
	Alerts      Alerts
	Claims      Claims
	Resources   Resources
	Inflows     Inflows
	Scores      Scores
	Settings    Settings
	Audit       Audit
	Tokens      Tokens
	Retention   Retention
}

type (
	// Listings are the entries that sources and the operator list.
	Listings struct{ *database }
	// Directory finds listings by their words, names and addresses.
	Directory struct{ *database }
	// Endpoints are the addresses that are watched, with their current state.
	Endpoints struct{ *database }
	// Runs are the signed records of what was observed.
	Runs struct{ *database }
	// Blobs are bodies and tool lists, stored once by digest.
	Blobs struct{ *database }
	// Events are the changes that runs found.
	Events struct{ *database }
	// Baselines are the tool lists that were approved.
	Baselines struct{ *database }
	// Corrections are signed amendments to the record.
	Corrections struct{ *database }
	// Schedule says when endpoints are due, and leases them to one process at a time.
	Schedule struct{ *database }
	// Jobs are the job queue and the periodic jobs.
	Jobs struct{ *database }
	// Log is the public transparency log, or the private one.
	Log struct {
		*database
		private bool
	}
	// Alerts are the deliveries that wait for the webhook.
	Alerts struct{ *database }
	// Claims are owners' claims to endpoints.
	Claims struct{ *database }
	// Resources are the paid requests of x402 hosts.
	Resources struct{ *database }
	// Inflows are the payments that were seen on chain.
	Inflows struct{ *database }
	// Scores are daily scores, and the evidence that is kept for them.
	Scores struct{ *database }
	// Settings are values that all processes on the archive share.
	Settings struct{ *database }
	// Audit has the reads behind fsck.
	Audit struct{ *database }
	// Tokens show their holders what is private.
	Tokens struct{ *database }
	// Retention prunes and forgets.
	Retention struct{ *database }
)

func newStore(d *database) *Store {
	d.reader.public = &publicReads{database: d}
	d.shortlists, _ = lru.New[shortlistKey, []candidate](keptShortlists) // only a size below one fails
	return &Store{
		d, Listings{d}, Directory{d}, Endpoints{d}, Runs{d}, Blobs{d}, Events{d},
		Baselines{d}, Corrections{d}, Schedule{d}, Jobs{d}, Log{database: d}, Alerts{d},
		Claims{d}, Resources{d}, Inflows{d}, Scores{d}, Settings{d}, Audit{d}, Tokens{d},
		Retention{d},
	}
}

// database is what the parts share.
type database struct {
	// On SQLite the writer is a single connection; on PostgreSQL both are one pool.
	writer, reader *pool
	postgres       bool
	options        Options
	files          map[string]fs.FileInfo // those of SQLite, by path
	commits        commitGroup
	deadInQueue    atomic.Int64 // the rows that this process has left in log_queue
	settings       sync.Map     // name to recentSetting
	shortlists     *lru.Cache[shortlistKey, []candidate]
}

// Open opens the archive, making or migrating it as needed.
func Open(ctx context.Context, options Options) (*Store, error) {
	if options.PostgresURL != "" {
		return openPostgres(ctx, options)
	}
	return openSQLite(ctx, options)
}

// Close closes the archive.
func (s *Store) Close() error {
	// The writer goes last: only it can fold SQLite's write-ahead log into the file.
	return errors.Join(s.reader.db.Close(), s.detachLog(), s.writer.db.Close())
}

// Ping reports whether the archive can be read, and is still of this version's format.
func (s *Store) Ping(ctx context.Context) error {
	current, err := one(ctx, s.reader, column[bool], `SELECT `+formatIsKnown, format)
	if err == nil && !current {
		return errMigrated
	}
	return errors.Join(err, s.CheckFiles())
}

// dialect picks the SQL for the database in use.
func (s *database) dialect(sqlite, postgres string) string {
	if s.postgres {
		return postgres
	}
	return sqlite
}

func (s *database) forUpdate() string { return s.dialect("", " FOR UPDATE") }
