//go:build !unix

package testbed

import "testing"

// Postgres skips the test: a private server is started on Unix systems only.
func Postgres(t testing.TB) string {
	t.Helper()
	Missing(t, "PostgreSQL on a Unix system")
	return ""
}

// SharedPostgres has no server on this system.
type SharedPostgres struct{}

// Database skips the test.
func (*SharedPostgres) Database(t testing.TB) string { return Postgres(t) }

// Stop does nothing.
func (*SharedPostgres) Stop() {}
