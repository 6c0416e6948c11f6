package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

const maxLeaves = 1000

type logView func(context.Context, url.Values, ledger.Log, store.LogHead) (any, error)

// fromHead answers from one head, so that nothing is served that a committed checkpoint does not cover.
func (s *server) fromHead(log ledger.Log, view logView) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// A cache's old checkpoint would look like a rollback.
		w.Header().Set("Cache-Control", "no-store")
		if log.Stored().IsPrivate() && store.IsPublic(r.Context()) {
			refuse(w, r, http.StatusNotFound, "The private log is shown only to the operator.")
		} else if head, err := log.Head(r.Context()); err != nil {
			s.fail(w, r, err)
		} else {
			s.view(func(ctx context.Context, q url.Values) (any, error) { return view(ctx, q, log, head) })(w, r)
		}
	}
}

func checkpoint(_ context.Context, _ url.Values, _ ledger.Log, head store.LogHead) (any, error) {
	return verbatim{"text/plain; charset=utf-8", head.Checkpoint}, nil
}

func leaves(ctx context.Context, q url.Values, log ledger.Log, head store.LogHead) (any, error) {
	start, startErr := number(q, "start", head.Size, new(int64(0)))
	count, countErr := number(q, "count", math.MaxInt64, new(int64(maxLeaves)))
	if err := errors.Join(startErr, countErr); err != nil {
		return nil, err
	}
	count = min(count, maxLeaves, head.Size-start)
	leaves, err := log.Stored().Leaves(ctx, start, count)
	if err == nil && int64(len(leaves)) != count {
		err = store.ErrDamaged
	}
	return struct {
		Start    int64    `json:"start"`
		TreeSize int64    `json:"tree_size"`
		Leaves   [][]byte `json:"leaves"`
	}{start, head.Size, append([][]byte{}, leaves...)}, err
}

func inclusion(ctx context.Context, q url.Values, log ledger.Log, head store.LogHead) (any, error) {
	if head.Size == 0 {
		return nil, report.ArgumentError("the log is empty")
	}
	index, err := number(q, "index", head.Size-1, nil)
	if err != nil {
		return nil, err
	}
	return log.Prove(ctx, index, head)
}

func consistency(ctx context.Context, q url.Values, log ledger.Log, head store.LogHead) (any, error) {
	to, err := number(q, "to", head.Size, &head.Size)
	if err != nil {
		return nil, err
	}
	var proof tlog.TreeProof
	from, err := number(q, "from", to, nil)
	if from > 0 {
		proof, err = tlog.ProveTree(to, from, log.Stored().Tree(ctx))
	}
	return struct {
		From   int64          `json:"from"`
		To     int64          `json:"to"`
		Hashes tlog.TreeProof `json:"hashes"`
	}{from, to, append(tlog.TreeProof{}, proof...)}, err
}

func (s *server) handovers(context.Context, url.Values, ledger.Log, store.LogHead) (any, error) {
	handovers, err := s.Keys.Handovers()
	return map[string][]ring.Handover{"handovers": handovers}, err
}

// number reads a query parameter from 0 to most. Without a fallback it is required.
func number(q url.Values, name string, most int64, fallback *int64) (int64, error) {
	if q.Get(name) == "" && fallback != nil {
		return *fallback, nil
	}
	n, err := strconv.ParseInt(q.Get(name), 10, 64)
	if err != nil || n < 0 || n > most {
		return 0, report.ArgumentError(fmt.Sprintf("%s must be a whole number from 0 to %d", name, most))
	}
	return n, nil
}
