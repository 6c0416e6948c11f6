// Package guard is a stdio MCP server that stands in for a locked one, and shows a client only what
// the lock approves. It relays JSON-RPC messages of any revision, and looks only into handshakes,
// lists and the names that are called.
package guard

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	maxMessage = 128 << 20
	// maxQueued is how many messages may wait for a server that is not reading.
	maxQueued    = 4096
	lockInterval = 500 * time.Millisecond
	// drainTime is how long answers are still awaited once the client's input has ended.
	drainTime = 3 * time.Second
	// refusalTime is how long a guard that cannot start waits for a request to say so to.
	refusalTime = 10 * time.Second
)

// Tokens gives a login's access token, and a new one in place of one that was refused.
type Tokens interface {
	Token(ctx context.Context, refused string) (string, error)
}

// Options say which server is guarded, and for whom.
type Options struct {
	lock.Launch
	Places config.Places
	// LockPath is found from the project's folder if it is empty.
	LockPath string
	Packages *packages.Store

	// Header, Tokens and SSE are for a URL. SSE starts with HTTP+SSE, which is otherwise the fall-back.
	Header http.Header
	Tokens Tokens
	SSE    bool

	// In and Out are the client's. Log also gets the server's standard error.
	In       io.Reader
	Out, Log io.Writer
}

// upstream is the way to the real server.
type upstream interface {
	// send is called for one message at a time.
	send(m message)
	// close returns once nothing of the server is left.
	close()
}

// Run serves until the client, the server or ctx ends. If the server may not or cannot be started,
// the client is told why in answer to its handshake.
func Run(outer context.Context, o Options) error {
	ctx, end := context.WithCancelCause(outer)
	defer end(nil)
	s := newSession(o, end)
	server, changed, err := s.start(ctx)
	if err != nil {
		return Refuse(ctx, o, err)
	}
	defer server.close()
	go func() {
		for {
			select {
			case m := <-s.queue:
				server.send(*m)
			case <-ctx.Done():
				return
			}
		}
	}()
	go func() {
		err := readLines(o.In, func(line []byte) { s.fromClient(ctx, line) })
		drain(ctx, func() bool { return s.unanswered.Load() > 0 || len(s.queue) > 0 })
		end(err)
	}()
	go func() {
		for pause(ctx, lockInterval) {
			if changed() {
				s.reload()
			}
		}
	}()
	// Nothing here writes to the client, so one that has stopped reading cannot keep the guard from ending.
	<-ctx.Done()
	if why, failed := errors.AsType[fault](context.Cause(ctx)); failed {
		go s.failAll(why.Error())
		drain(outer, func() bool { return s.unanswered.Load() > 0 })
		return why
	}
	return nil
}

// fault is why a session cannot go on.
type fault string

func (f fault) Error() string { return string(f) }

// start also returns what tells whether the lock has been written since it last told.
func (s *session) start(ctx context.Context) (server upstream, changed func() bool, err error) {
	if s.LockPath = cmp.Or(s.LockPath, lock.Find(s.Places)); s.LockPath == "" {
		return nil, nil, fmt.Errorf("there is no %s in %s; run `lookout lock`, or give --lock", lock.LockName, s.Places.Project)
	}
	if s.LockPath, err = filepath.Abs(s.LockPath); err != nil {
		return nil, nil, err
	}
	was, _ := os.Stat(s.LockPath)
	changed = func() bool {
		is, _ := os.Stat(s.LockPath)
		same := is == nil && was == nil || is != nil && was != nil && os.SameFile(is, was) && is.ModTime().Equal(was.ModTime()) && is.Size() == was.Size()
		was = is
		return !same
	}
	if s.approval, err = lock.Approve(s.Places, s.LockPath, s.Launch); err != nil {
		return nil, nil, err
	}
	s.withheld, s.review = s.approval.Withheld, "the person can review it with `"+s.approval.Review+"`"
	if s.URL != "" {
		server, err = dial(ctx, s)
	} else {
		server, err = startProcess(ctx, s)
	}
	return server, changed, err
}

// Refuse answers the client's handshake with the reason why there is no server, and returns that reason.
func Refuse(ctx context.Context, o Options, reason error) error {
	reason = fmt.Errorf("the guard did not start %s: %w", text.Quote(o.Name, 80), reason)
	ctx, done := context.WithTimeout(ctx, refusalTime)
	defer done()
	go func() {
		defer done()
		_ = readLines(o.In, func(line []byte) {
			if m, ok := parse(line); ok && m.isRequest() {
				_, _ = o.Out.Write(append(failure(m.id, codeInternal, "Lookout: "+reason.Error()), '\n'))
				// After any other request, a client may yet fall back to this one.
				if m.method == "initialize" {
					done()
				}
			}
		})
	}()
	<-ctx.Done()
	return reason
}

// readLines gives each line a slice of its own.
func readLines(in io.Reader, handle func(line []byte)) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxMessage {
			return fault(fmt.Sprintf("a message is over the guard's limit of %d MiB", maxMessage>>20))
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if handle(line); err != nil {
			return nil //nolint:nilerr // however the input ended, it has
		}
		line = nil
	}
}
