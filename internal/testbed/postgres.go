//go:build unix

package testbed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// PostgresServer is a private PostgreSQL on loopback, from the distribution's package.
type PostgresServer struct {
	bin, dir  string
	port      int
	owner     *syscall.Credential
	durable   bool
	process   *exec.Cmd
	databases atomic.Int64
}

// Postgres starts a server for one test, and returns the URL of an empty database on it.
func Postgres(t testing.TB) string {
	t.Helper()
	return StartPostgres(t).Database(t)
}

// StartPostgres starts a server that stops when the test ends. A benchmark's flushes to disk, as a
// real one does; a test's does not.
func StartPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	p := new(PostgresServer)
	t.Cleanup(p.remove)
	p.create(t)
	return p
}

// SharedPostgres is one server for a package's tests, started by the first that needs it.
type SharedPostgres struct {
	mu     sync.Mutex
	server PostgresServer
}

// Database makes an empty database and returns its URL.
func (s *SharedPostgres) Database(t testing.TB) string {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server.dir == "" {
		s.server.create(t)
	}
	return s.server.Database(t)
}

// Stop is for TestMain to call when the tests have run.
func (s *SharedPostgres) Stop() { s.server.remove() }

func (p *PostgresServer) remove() {
	p.Crash()
	_ = os.RemoveAll(p.dir)
}

func (p *PostgresServer) create(t testing.TB) {
	t.Helper()
	p.bin, p.port = postgresPrograms(t), FreePort(t)
	_, p.durable = t.(*testing.B)
	// Not t.TempDir, whose parent another user cannot enter.
	dir, err := os.MkdirTemp("", "lookout-postgres") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	p.dir = dir
	if os.Geteuid() == 0 {
		p.owner = Nobody(t) // PostgreSQL refuses to run as root
		if err := os.Chown(dir, int(p.owner.Uid), int(p.owner.Gid)); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := p.command("initdb", "-D", dir, "-U", "lookout", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	p.Start(t)
}

func postgresPrograms(t testing.TB) string {
	t.Helper()
	if packaged, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(packaged) > 0 {
		return filepath.Dir(packaged[len(packaged)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		Missing(t, "PostgreSQL (initdb)")
	}
	return filepath.Dir(initdb)
}

// Nobody returns the unprivileged user that a test run by root gives its programs.
func Nobody(t testing.TB) *syscall.Credential {
	t.Helper()
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func (p *PostgresServer) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir = p.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

// Start starts the server again after Crash, and waits until it answers.
func (p *PostgresServer) Start(t testing.TB) {
	t.Helper()
	p.process = p.command("postgres", "-D", p.dir, "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", "",
		"-c", "max_connections=200", "-c", "fsync="+strconv.FormatBool(p.durable))
	if err := p.process.Start(); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "PostgreSQL answers", func() bool { return p.exec("SELECT 1") == nil })
}

// Crash stops the server at once, with no checkpoint and no word to its clients.
func (p *PostgresServer) Crash() {
	if p.process == nil || p.process.Process == nil {
		return
	}
	_ = p.process.Process.Signal(syscall.SIGQUIT)
	_ = p.process.Wait()
	p.process = nil
}

// PID is the id of the server's first process.
func (p *PostgresServer) PID() int { return p.process.Process.Pid }

// Database makes an empty database and returns its URL.
func (p *PostgresServer) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("archive%d", p.databases.Add(1))
	if err := p.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}

func (p *PostgresServer) url(database string) string {
	return "postgres://lookout@" + net.JoinHostPort("127.0.0.1", strconv.Itoa(p.port)) + "/" + database + "?sslmode=disable"
}

func (p *PostgresServer) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
