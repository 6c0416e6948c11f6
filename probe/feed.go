package probe

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
)

// feed is a stream on which the answers to all requests arrive: a process's
// output, or the GET of HTTP+SSE. It is read ahead, since a server may not take
// our next message until we have taken its last.
type feed struct {
	texts chan []byte
	// Why it ended; set before texts is closed.
	err error
	bug string
}

// newFeed calls next until it fails. Closing what next reads from makes it fail.
func newFeed(next func() ([]byte, error)) *feed {
	f := &feed{texts: make(chan []byte, 64)}
	go func() {
		defer close(f.texts)
		defer func() {
			if cause := recover(); cause != nil {
				f.bug = fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		for {
			text, err := next()
			if len(text) > 0 {
				f.texts <- text
			}
			if f.err = err; err != nil {
				return
			}
		}
	}()
	return f
}

// drain returns when the reader has ended.
func (f *feed) drain() {
	for range f.texts { //nolint:revive // receiving is all that is needed
	}
	f.raise()
}

// raise repeats the reader's panic on the goroutine of Run, whose caller can recover from it.
func (f *feed) raise() {
	if bug := f.bug; bug != "" {
		f.bug = ""
		panic(bug)
	}
}

// await takes texts from the feed until one answers rep.
func (r *run) await(f *feed, rep *reply, sent, deadline time.Time) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	shortened := false
	for {
		select {
		case text, open := <-f.texts:
			if !open {
				f.raise()
				rep.Failure = readFailure(f.err)
				return
			}
			if rep.Transport == observation.Stdio && text[0] != '{' && text[0] != '[' {
				rep.note(observation.StrayOutput)
			} else if r.receive(text, rep, true) {
				rep.Millis = millisSince(sent)
				return
			}
			// An error without an id may be about an earlier message, but
			// before discover there was none.
			if rep.doubtful != nil && rep.Step == observation.Discover && !shortened {
				shortened = true
				timer.Reset(0)
			}
		case <-timer.C:
			rep.Failure = observation.Timeout
			return
		case <-r.ctx.Done():
			rep.Failure = observation.Timeout
			return
		}
	}
}
