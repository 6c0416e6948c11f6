//go:build linux

package faults

import (
	"flag"
	"io"
	"net"
	"net/url"
	"os"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

var postgres testbed.SharedPostgres

func TestMain(m *testing.M) {
	testbed.Check(flag.Set("test.parallel", "16")) // the tests mostly wait
	status := m.Run()
	postgres.Stop()
	os.Exit(status)
}

// freezer relays connections to the database. While it is locked they stay open, and carry nothing.
type freezer struct{ sync.RWMutex }

func (r *rig) behindFreezer() *freezer {
	f, address := new(freezer), testbed.Must(url.Parse(postgres.Database(r.t)))
	listener, database := testbed.Must(net.Listen("tcp", "127.0.0.1:0")), address.Host
	r.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server := testbed.Must(net.Dial("tcp", database))
			go f.relay(client, server)
			go f.relay(server, client)
		}
	}()
	address.Host = listener.Addr().String()
	r.DB = address.String()
	return f
}

func (f *freezer) relay(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(thawed{f, to}, from)
}

type thawed struct {
	*freezer
	to io.Writer
}

func (w thawed) Write(data []byte) (int, error) {
	w.RLock()
	w.RUnlock() //nolint:staticcheck // it only waits for the thaw
	return w.to.Write(data)
}

func TestPostgresIsAwayAtTheStartAndCrashesLater(t *testing.T) {
	r := newRig(t)
	database := testbed.StartPostgres(t)
	r.DB = database.Database(t)
	r.track()
	database.Crash()
	server := r.start()
	awaitLog(server, "cannot reach PostgreSQL")
	r.requireErrors(server)
	database.Start(t)
	logged := r.awaitRuns(server)

	database.Crash()
	awaitLog(server, "probing is paused")
	r.requireErrors(server)
	database.Start(t)
	r.finish(server, logged)
}

func TestPostgresHangsDuringSweeps(t *testing.T) {
	testbed.Slow(t)
	r := newRig(t)
	frozen := r.behindFreezer()
	server := r.sweep()
	logged := r.awaitRuns(server)
	frozen.Lock()
	r.requireErrors(server)
	frozen.Unlock()
	r.finish(server, logged)
}

func TestPostgresHangsAtTheStart(t *testing.T) {
	testbed.Slow(t)
	r := newRig(t)
	frozen := r.behindFreezer()
	r.track()
	r.DB += "&connect_timeout=2"
	frozen.Lock()
	server := r.start()
	awaitLog(server, "cannot reach PostgreSQL")
	frozen.Unlock()
	r.finish(server, 0)
}

func TestSIGTERMWhilePostgresHangs(t *testing.T) {
	testbed.Slow(t)
	r := newRig(t)
	frozen := r.behindFreezer()
	server := r.sweep()
	logged := r.awaitRuns(server)
	frozen.Lock()
	server.Terminate()
	frozen.Unlock()
	r.requireSound(logged)
}

func TestADatabaseThatDoesNotExistIsNotWaitedFor(t *testing.T) {
	r := newRig(t)
	address := testbed.Must(url.Parse(postgres.Database(t)))
	address.Path, r.DB = "/mistyped", ""
	r.Exits(2, "serve", "--listen", "127.0.0.1:0", "--db", address.String())
}
