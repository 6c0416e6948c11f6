package probe

import (
	"time"

	"github.com/mcplookout/lookout/probe/observation"
)

// feed is a stream on which the answers to all requests arrive: a process's
// output, or the GET of HTTP+SSE. It is read ahead, since a server may not take
// our next message until we have taken its last.
type feed struct {
	texts chan []byte
	err   error // why it ended; set before texts is closed
}

// newFeed calls next until it fails. Closing what next reads from makes it fail.
func newFeed(next func() ([]byte, error)) *feed {
	f := &feed{texts: make(chan []byte, 64)}
	go func() {
		defer close(f.texts)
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
	for range f.texts {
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
