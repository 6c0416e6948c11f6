package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/store/ledger"
)

// verbatim is an answer that is sent as it is.
type verbatim struct {
	contentType string
	body        []byte
}

// view serves a view, as JSON unless it is verbatim. As for the tools, an unknown or ambiguous target is an answer and no error.
func (s *server) view(view func(context.Context, url.Values) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			refuse(w, r, http.StatusBadRequest, "the query string is malformed; percent-encode its values")
			return
		}
		answer, err := view(r.Context(), query)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		switch answer := answer.(type) {
		case verbatim:
			w.Header().Set("Content-Type", answer.contentType)
			_, _ = w.Write(answer.body) // a draft takes every write
		case *replay.Bundle:
			w.Header().Set("Content-Type", "application/json")
			_ = answer.WriteJSON(w) // and the observation has been parsed
		default:
			writeJSON(w, http.StatusOK, answer)
		}
	}
}

func (s *server) report(ctx context.Context, q url.Values) (any, error) {
	return s.MCP.Views.Report(ctx, report.ReportQuery{Target: q.Get("target"), Cursor: q.Get("cursor"), Tool: q.Get("tool")})
}

func (s *server) history(ctx context.Context, q url.Values) (any, error) {
	return s.MCP.Views.History(ctx, report.HistoryQuery{Target: q.Get("target"), Limit: limitOf(q), Cursor: q.Get("cursor")})
}

func (s *server) runs(ctx context.Context, q url.Values) (any, error) {
	return s.MCP.Views.Runs(ctx, report.HistoryQuery{Target: q.Get("target"), Limit: limitOf(q), Cursor: q.Get("cursor")})
}

func (s *server) attestation(ctx context.Context, q url.Values) (any, error) {
	return s.MCP.Views.Attestation(ctx, report.AttestationQuery{Target: q.Get("target"), RunID: q.Get("run_id")})
}

// bundle has no field for a reason, since the answer is the very file that verify reads.
func (s *server) bundle(ctx context.Context, q url.Values) (any, error) {
	a, err := s.MCP.Views.Attestation(ctx, report.AttestationQuery{Target: q.Get("target"), RunID: q.Get("run_id")})
	switch {
	case err != nil:
		return nil, err
	case a.Status != report.Tracked:
		return nil, notFound(a.Explain())
	case a.Envelope == nil, a.Dropped != "":
		return nil, notFound("There is no bundle. " + a.Message)
	}
	if err := limit.Enlarge(ctx); err != nil {
		return nil, err
	}
	bundle, err := s.ledger.Bundle(ctx, a.Endpoint.Kind, a.Run)
	if errors.Is(err, ledger.ErrDropped) {
		return nil, notFound("There is no bundle. The run has just been pruned.")
	}
	return bundle, err
}

func (s *server) score(ctx context.Context, q url.Values) (any, error) {
	return s.scores.Lookup(ctx, s.MCP.Views, score.Query{Target: q.Get("target"), Model: q.Get("model")})
}

func (s *server) search(ctx context.Context, q url.Values) (any, error) {
	query := report.SearchQuery{Query: q.Get("query"), Transport: q.Get("transport"), ProtocolRevision: q.Get("protocol_revision"), Limit: limitOf(q)}
	if text := q.Get("auth_required"); text != "" {
		required, err := strconv.ParseBool(text)
		if err != nil {
			return nil, report.ArgumentError("auth_required must be true or false")
		}
		query.AuthRequired = &required
	}
	return s.MCP.Views.Search(ctx, query)
}

// limitOf gives -1 for what is no limit, which the view refuses with its own range.
func limitOf(q url.Values) int {
	if q.Get("limit") == "" {
		return 0
	}
	if limit, err := strconv.Atoi(q.Get("limit")); err == nil && limit > 0 {
		return limit
	}
	return -1
}
