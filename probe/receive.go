package probe

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"sync/atomic"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// maxResponses keeps a chatty server from using up the requests that the run needs.
const maxResponses = 4

// receive takes one JSON text from the server, and reports whether the wait for
// rep's answer is over. On a shared stream, a response with another id is
// another request's; in a direct reply it can only be meant for this one.
func (r *run) receive(text []byte, rep *reply, shared bool) bool {
	text, echoed := r.secrets.RemoveJSON(text)
	tree, limit := r.parse(text)
	if limit != "" {
		rep.Failure = limit
		return true
	}
	if !tree.Exists() {
		if bytes.HasPrefix(text, []byte("{")) && bytes.Contains(text, []byte(`"jsonrpc"`)) && bytes.Contains(text, []byte(`"result"`)) {
			rep.note(observation.InvalidJSON)
			return true
		}
		return false
	}

	for _, m := range wire.Messages(tree) {
		if step, found := wire.ChangedList(m.Get("method").Text()); found {
			r.announced[step] = true
		}
	}
	answer := wire.FindAnswer(tree, rep.ID)
	if echoed && answer.Match != wire.NoMatch {
		rep.note(observation.SecretEchoed)
	}
	switch {
	case answer.Match >= wire.StringID, answer.Match == wire.NullID && !shared:
		rep.answer, rep.Body = answer, r.keep(text)
		return true
	case answer.Match == wire.NullID, answer.Match == wire.OtherID && !shared:
		rep.doubtful, rep.doubtfulAnswer = text, answer
	}
	if late := wire.FindAnswer(tree, r.discoverID); rep.Transport == observation.Stdio && late.Match >= wire.StringID && late.OffersModern() {
		r.offeredLate = true
	}
	for _, m := range wire.Messages(tree) {
		id := m.Get("id")
		if m.Get("method").Kind() == canon.String && (id.Kind() == canon.Number || id.Kind() == canon.String) &&
			len(id.Raw()) <= 256 && r.responses < maxResponses && !r.over() {
			// Not recorded: when a server asks varies from run to run.
			r.responses++
			r.link.send(r.responseTo(m), &reply{})
		}
	}
	return false
}

// settle falls back on a response with the wrong id when no better one came.
func (r *run) settle(rep *reply) {
	if rep.answered() || rep.doubtful == nil {
		return
	}
	switch rep.Failure {
	case "", observation.NoAnswer, observation.Timeout:
		rep.answer, rep.Body = rep.doubtfulAnswer, r.keep(rep.doubtful)
		rep.Failure, rep.Size = "", 0
	}
}

var errTooLarge = errors.New("the reply is over the budget")

// meter counts decoded bytes against the budgets of one reply and of the run.
type meter struct {
	source io.Reader
	read   int
	limit  int
	run    *atomic.Int64
}

func (r *run) meter(source io.Reader) *meter {
	return &meter{source: limit.Reader(r.ctx, source), limit: r.limits.ReplyBytes, run: &r.bytesLeft}
}

// wireMeter stops a compressed reply that goes on and on, and decodes to nothing.
func (r *run) wireMeter(source io.Reader) *meter {
	left := new(atomic.Int64)
	left.Store(2 * int64(r.limits.RunBytes))
	return &meter{source: source, limit: math.MaxInt, run: left}
}

func (m *meter) Read(p []byte) (int, error) {
	left := min(int64(m.limit-m.read), m.run.Load())
	if left <= 0 {
		// A reply of exactly the limit is within it.
		if n, err := m.source.Read(make([]byte, 1)); n == 0 {
			return 0, err
		}
		return 0, errTooLarge
	}
	n, err := m.source.Read(p[:min(int64(len(p)), left)])
	m.read += n
	m.run.Add(-int64(n))
	return n, err
}

// readFailure names the error that ended a read.
func readFailure(err error) observation.Failure {
	switch {
	case errors.Is(err, errTooLarge):
		return observation.TooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return observation.Timeout
	case errors.Is(err, errEncoding):
		return observation.UnreadableEncoding
	case errors.Is(err, errLengthFraming):
		return observation.LengthFraming
	case errors.Is(err, io.EOF):
		return observation.NoAnswer
	}
	return observation.ConnectionLost
}

// balanced reports whether a JSON text closes every bracket that it opens.
func balanced(text []byte) bool {
	_, err := wire.NextJSON(bufio.NewReader(bytes.NewReader(text)))
	return err == nil
}

// parse returns a missing value for invalid JSON, and names the limit of ours that a text is over.
func (r *run) parse(text []byte) (canon.Value, observation.Failure) {
	values := canon.CountValues(text)
	if r.values += values; r.values > r.limits.Values || r.keptBytes+len(text) > r.opts.Budget.RunBytes || limit.ChargeValues(r.ctx, values) != nil {
		return canon.Value{}, observation.TooLarge
	}
	tree, err := canon.Parse(text)
	if refusal, ok := errors.AsType[*canon.Error](err); ok && refusal.Reason.OurLimit() {
		return canon.Value{}, observation.TooDeep
	}
	return tree, ""
}
