package server

import (
	"context"
	"net/url"
)

func (s *server) backtest(ctx context.Context, q url.Values) (any, error) {
	return s.scores.Backtest(ctx, s.ledger, q.Get("quarter"))
}

func (s *server) cohorts(ctx context.Context, _ url.Values) (any, error) {
	return s.scores.Cohorts(ctx)
}
