// Package probe makes one run against one MCP server, over Streamable HTTP, HTTP+SSE
// or stdio, and records what it saw. It judges nothing: see package check.
//
// It speaks raw HTTP and JSON-RPC, because an SDK client hides the defects that
// must be reported.
package probe

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// Run probes a server once, within the budget. Whatever the server does is in
// the observation: the error is only for unusable options (a command that cannot
// be started among them), a token that does not work, or a cancelled ctx. No
// connection or process outlives Run.
//
// An httptrace.ClientTrace in ctx gets its DNS, connect, TLSHandshakeDone and
// GotFirstResponseByte calls.
func Run(ctx context.Context, opts Options) (*observation.Observation, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	return runWithToken(ctx, opts)
}

func attempt(ctx context.Context, opts Options) (*observation.Observation, error) {
	opts.Header = opts.Header.Clone() // the URL's credentials are added to it
	r := &run{
		limits:   &suite.Defined().Budget,
		ctx:      ctx,
		opts:     opts,
		deadline: time.Now().Add(opts.Budget.Run),

		lastRelistID: firstRelistID,
		pages:        map[pageBudget]int{},
		announced:    map[observation.Step]bool{},
		record: &observation.Observation{
			Format:     observation.Format,
			ObservedAt: opts.Now().UTC().Truncate(time.Second),
			Profile:    opts.Profile,
			Confined:   opts.Confined,
			Bodies:     map[string][]byte{},
		},
	}
	r.bytesLeft.Store(int64(opts.Budget.RunBytes))

	converse := r.overHTTP
	if len(opts.Command) > 0 {
		converse = r.overStdio
	}
	if err := converse(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("the probe was stopped: %w", err)
	}
	for _, rep := range r.replies {
		if rep.Supplementary || rep.Step == observation.Close {
			rep.Millis = 0 // nothing reads it, and every run would pay to store it
		}
		r.record.Exchanges = append(r.record.Exchanges, rep.Exchange)
	}
	return r.record, nil
}

// run is the state of one attempt.
type run struct {
	ctx     context.Context
	opts    Options
	limits  *suite.Budget
	record  *observation.Observation
	replies []*reply
	link    link
	secrets redact.Values

	// revision is the one in use; it is empty while initialize negotiates.
	revision             string
	lastID, lastRelistID int
	// offeredLate says that the latest discover was answered with 2026-07-28 after its time was up.
	discoverID  int
	offeredLate bool

	// supplementary marks the exchanges that are begun.
	supplementary bool
	// listed says that the latest inventory got past the tool list.
	listed bool
	// announced holds the lists that the server has said are changed, and settleBy ends the wait for them.
	announced map[observation.Step]bool
	settleBy  time.Time

	deadline                    time.Time
	pages                       map[pageBudget]int
	requests, responses, values int
	bytesLeft                   atomic.Int64
	// keptBytes can outgrow what was read, as UTF-16 is decoded and secrets are replaced.
	keptBytes int
	// throttled ends the run: not even a session is closed after it.
	throttled bool
}

// link carries messages over one transport.
type link interface {
	// send delivers a message and, if it has an id, waits for the answer.
	send(m message, rep *reply)
	// fallBack is told that a handshake was not answered, and reports whether it
	// has found another way on which to try again.
	fallBack(failed *reply) bool
	// startOver is told that initialize was answered, and readies the link for another discover if
	// that can be of use. It returns how long to wait for that.
	startOver(shaken *reply) (timeout time.Duration, ready bool)
	// reconnect readies the link for a handshake that knows nothing of the last.
	reconnect() bool
}

// reply is an exchange, with what the probe needs to decide on its next step.
type reply struct {
	observation.Exchange
	answer wire.Answer
	// text is the start of a reply that is not JSON-RPC. It is never recorded.
	text string
	// doubtful is a response with the wrong id, to be used if no better one comes.
	doubtful       []byte
	doubtfulAnswer wire.Answer
}

func (rep *reply) answered() bool { return rep.answer.Match != wire.NoMatch }

// succeeded is false for a result under an error status, which clients do not read.
func (rep *reply) succeeded() bool { return rep.answer.Result.Exists() && rep.Status < 300 }

func (rep *reply) offersModern() bool { return rep.succeeded() && rep.answer.OffersModern() }

// unclear reports a reply that may be a gateway's or a passing fault's, and not the server's word.
func (rep *reply) unclear() bool {
	return !rep.answered() && rep.Status != http.StatusUnauthorized || rep.Status >= 500
}

func (rep *reply) mentions(words ...string) bool {
	return wire.Mentions(rep.text+rep.answer.Error.Raw(), words...)
}

func (rep *reply) note(q observation.Quirk) {
	if !rep.Has(q) {
		rep.Quirks = append(rep.Quirks, q)
	}
}

// gated reports whether the server wants credentials or payment, or bars us.
func (rep *reply) gated() bool { return rep.Status >= 401 && rep.Status <= 403 }

// hopeless reports whether another way of asking would fare no better.
func (rep *reply) hopeless() bool {
	switch rep.Failure {
	case observation.AddressRefused, observation.LocalFault, observation.DNSFailed, observation.ConnectionFailed,
		observation.TLSFailed, observation.NotHTTP, observation.TooManyRequests:
		return true
	}
	return rep.Throttled()
}

// begin starts the record of an exchange.
func (r *run) begin(step observation.Step) *reply {
	rep := &reply{Exchange: observation.Exchange{Step: step, Supplementary: r.supplementary}}
	r.replies = append(r.replies, rep)
	return rep
}

// keep adds a body to the record, and returns its digest.
func (r *run) keep(body []byte) string {
	digest := canon.Digest(body)
	r.record.Bodies[digest] = body
	r.keptBytes += len(body)
	return digest
}

// over reports whether nothing more may be asked.
func (r *run) over() bool {
	return r.throttled || r.ctx.Err() != nil || !time.Now().Before(r.deadline)
}

// within returns the end of a wait of at most timeout, or of the run if timeout is zero.
func (r *run) within(timeout time.Duration) time.Time {
	if end := time.Now().Add(timeout); timeout > 0 && end.Before(r.deadline) {
		return end
	}
	return r.deadline
}

// pause waits, and reports whether the run can go on afterwards.
func (r *run) pause(d time.Duration) bool {
	if time.Until(r.deadline) <= d {
		return false
	}
	select {
	case <-time.After(d):
		return true
	case <-r.ctx.Done():
		return false
	}
}

func millisSince(start time.Time) int { return int(time.Since(start)/time.Millisecond) + 1 }
