package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
)

const (
	// reopenEvery is the pause between attempts at an archive that is away.
	reopenEvery = 2 * time.Second
	// stopWithin is how long a command may take to stop. Nothing is lost by leaving work behind then.
	stopWithin = 10 * time.Second
)

// promptly returns work's error, or an error of its own if work is stuck after the context has ended.
func promptly(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stopWithin):
		return errors.New("stopped without waiting any longer for the archive; what was committed is safe")
	}
}

// untilGone returns when the context ends, or with an error when the archive's file is gone.
func untilGone(ctx context.Context, archive *store.Store) error {
	for sleep(ctx, time.Second/2) {
		if err := archive.CheckFiles(); err != nil {
			return err
		}
	}
	return nil
}

// throughOutages calls serve again for as long as it ends with an outage of the archive. Between
// two calls the listener, if there is one, answers 503.
func throughOutages(ctx context.Context, log zerolog.Logger, dir string, listener *net.TCPListener, serve func() error) error {
	for {
		err := serve()
		if ctx.Err() != nil || !store.Unavailable(err) {
			return err
		}
		log.Error().Err(err).Msg("the archive is unavailable; waiting for it")
		waiting, stop := context.WithCancel(ctx)
		var answering sync.WaitGroup
		if listener != nil {
			answering.Go(func() { _ = server.Serve(waiting, lend(listener), http.HandlerFunc(unavailable), log) }) // a broken listener fails serve too
		}
		if errors.Is(err, store.ErrFileGone) {
			awaitFile(ctx, filepath.Join(dir, store.SQLiteFile))
		} else {
			sleep(ctx, reopenEvery)
		}
		stop()
		if answering.Wait(); ctx.Err() != nil {
			return nil //nolint:nilerr // being told to stop is no failure
		}
	}
}

// awaitFile waits until a file is there and no longer being copied. Going on without it would make
// an empty archive, which answers that it knows no server.
func awaitFile(ctx context.Context, path string) {
	before, _ := os.Stat(path)
	for sleep(ctx, reopenEvery) {
		now, _ := os.Stat(path)
		if before != nil && now != nil && now.Size() > 0 && now.Size() == before.Size() && now.ModTime().Equal(before.ModTime()) {
			return
		}
		before = now
	}
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func unavailable(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Connection", "close")
	if r.URL.Path != "/healthz" {
		http.Error(w, "Lookout cannot reach its archive. This says nothing about any server. Try again shortly.", http.StatusServiceUnavailable)
	}
}

// lentListener keeps its port when a server closes it.
type lentListener struct {
	*net.TCPListener
	closed atomic.Bool
}

func lend(listener *net.TCPListener) net.Listener { return &lentListener{TCPListener: listener} }

func (l *lentListener) Accept() (net.Conn, error) {
	for !l.closed.Load() {
		conn, err := l.TCPListener.Accept()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return conn, err
		}
		_ = l.SetDeadline(time.Time{}) // it was set by a Close, which may be an earlier borrower's
	}
	return nil, net.ErrClosed
}

func (l *lentListener) Close() error {
	l.closed.Store(true)
	return l.SetDeadline(time.Unix(1, 0))
}
