package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/rs/zerolog"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
)

const maxLeaves = 1000

// Handler serves the routes under /log/.
func (l Log) Handler(logger zerolog.Logger) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /log/checkpoint", func(w http.ResponseWriter, r *http.Request) {
		head, err := l.head(r.Context())
		if err != nil {
			fail(w, r, logger, err)
			return
		}
		send(w, http.StatusOK, "text/plain; charset=utf-8", head.Checkpoint)
	})
	mux.Handle("GET /log/leaves", route(l, logger, l.leaves))
	mux.Handle("GET /log/inclusion", route(l, logger, l.inclusion))
	mux.Handle("GET /log/consistency", route(l, logger, l.consistency))
	mux.Handle("GET /log/handovers", route(l, logger, l.handovers))
	mux.HandleFunc("GET /log/", func(w http.ResponseWriter, _ *http.Request) {
		sendJSON(w, http.StatusNotFound, problem{"the log has /log/checkpoint, /log/leaves, /log/inclusion, /log/consistency and /log/handovers"})
	})
	return mux
}

// route answers from one head, so that nothing is served that a committed checkpoint does not cover.
func route[T any](l Log, logger zerolog.Logger, answer func(*http.Request, store.LogHead) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var value T
		head, err := l.head(r.Context())
		if err == nil {
			value, err = answer(r, head)
		}
		if err != nil {
			fail(w, r, logger, err)
			return
		}
		sendJSON(w, http.StatusOK, value)
	}
}

type leavesAnswer struct {
	Start    int64    `json:"start"`
	TreeSize int64    `json:"tree_size"`
	Leaves   [][]byte `json:"leaves"`
}

func (l Log) leaves(r *http.Request, head store.LogHead) (leavesAnswer, error) {
	start, startErr := number(r, "start", head.Size, new(int64(0)))
	count, countErr := number(r, "count", math.MaxInt64, new(int64(maxLeaves)))
	if err := errors.Join(startErr, countErr); err != nil {
		return leavesAnswer{}, err
	}
	count = min(count, maxLeaves, head.Size-start)
	leaves, err := l.Archive.Log.Leaves(r.Context(), start, count)
	if err == nil && int64(len(leaves)) != count {
		err = store.ErrDamaged
	}
	return leavesAnswer{start, head.Size, append([][]byte{}, leaves...)}, err
}

func (l Log) inclusion(r *http.Request, head store.LogHead) (*attest.Proof, error) {
	if head.Size == 0 {
		return nil, problem{"the log is empty"}
	}
	index, err := number(r, "index", head.Size-1, nil)
	if err != nil {
		return nil, err
	}
	return l.prove(r.Context(), index, head)
}

type consistencyAnswer struct {
	From   int64          `json:"from"`
	To     int64          `json:"to"`
	Hashes tlog.TreeProof `json:"hashes"`
}

func (l Log) consistency(r *http.Request, head store.LogHead) (answer consistencyAnswer, err error) {
	answer.Hashes = tlog.TreeProof{}
	if answer.To, err = number(r, "to", head.Size, &head.Size); err != nil {
		return answer, err
	}
	if answer.From, err = number(r, "from", answer.To, nil); err != nil || answer.From == 0 {
		return answer, err
	}
	proof, err := tlog.ProveTree(answer.To, answer.From, l.Archive.Log.Tree(r.Context()))
	answer.Hashes = append(answer.Hashes, proof...)
	return answer, err
}

type handoversAnswer struct {
	Handovers []ring.Handover `json:"handovers"`
}

func (l Log) handovers(*http.Request, store.LogHead) (handoversAnswer, error) {
	handovers, err := l.Ring.Handovers()
	return handoversAnswer{handovers}, err
}

// number reads a query parameter from 0 to most. Without a fallback it is required.
func number(r *http.Request, name string, most int64, fallback *int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" && fallback != nil {
		return *fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, problem{fmt.Sprintf("%s must be a whole number from 0 to %d", name, most)}
	}
	return n, nil
}

// problem is an error that the caller may read.
type problem struct {
	Message string `json:"error"`
}

func (p problem) Error() string { return p.Message }

func fail(w http.ResponseWriter, r *http.Request, logger zerolog.Logger, err error) {
	if mistake, ok := errors.AsType[problem](err); ok {
		sendJSON(w, http.StatusBadRequest, mistake)
		return
	}
	if errors.Is(err, ErrPending) {
		sendJSON(w, http.StatusServiceUnavailable, problem{"the log has no checkpoint yet, because this observatory cannot sign"})
		return
	}
	if r.Context().Err() == nil {
		logger.Error().Err(err).Str("path", r.URL.Path).Msg("cannot serve the log")
	}
	sendJSON(w, http.StatusServiceUnavailable, problem{"the log cannot be read now"})
}

func sendJSON[T any](w http.ResponseWriter, status int, value T) {
	body, _ := json.Marshal(value) // our own plain types
	send(w, status, "application/json", append(body, '\n'))
}

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	header := w.Header()
	header.Set("Content-Type", contentType)
	// A cache's old checkpoint would look like a rollback.
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
