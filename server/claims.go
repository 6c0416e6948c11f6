package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/server/claim"
)

// claimTarget opens the body of every request about a claim. GET and DELETE have it as a query.
type claimTarget struct {
	Target string `json:"target" jsonschema:"The endpoint's URL, or the ref of a listing with one endpoint."`
}

type claimChoices struct {
	claimTarget
	claim.Choices
}

type claimApproval struct {
	claimTarget
	claim.Reviewed
}

func (t claimTarget) target() string { return t.Target }

func (s *server) requestClaim(ctx context.Context, key claim.Key, _ claimTarget) (*claim.Status, error) {
	return s.Claims.Request(ctx, key.Target)
}

func (s *server) chooseContact(ctx context.Context, key claim.Key, body claimChoices) (*claim.Status, error) {
	return s.Claims.Choose(ctx, key, body.Choices)
}

func (s *server) approveBaseline(ctx context.Context, key claim.Key, body claimApproval) (*claim.Status, error) {
	return s.Claims.Approve(ctx, key, body.Reviewed)
}

// keyedRoute is claimRoute for what takes nothing but the claim's key.
func (s *server) keyedRoute(do func(context.Context, claim.Key) (*claim.Status, error)) http.HandlerFunc {
	return claimRoute(s, http.StatusOK, func(ctx context.Context, key claim.Key, _ claimTarget) (*claim.Status, error) { return do(ctx, key) })
}

// claimRoute takes the secret from the Authorization header alone, and keeps the answer out of caches.
func claimRoute[Body interface{ target() string }](s *server, success int, do func(context.Context, claim.Key, Body) (*claim.Status, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		var body Body
		var status *claim.Status
		key, err := claim.Key{Target: r.URL.Query().Get("target")}, readJSON(r, &body)
		if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			key.Secret = secret
		}
		if body.target() != "" {
			key.Target = body.target()
		}
		if err == nil {
			status, err = do(r.Context(), key, body)
		}
		if refusal, ok := errors.AsType[*claim.Refusal](err); ok {
			refuseClaim(w, key, refusal)
		} else if err != nil {
			s.fail(w, r, err)
		} else {
			writeJSON(w, success, status)
		}
	}
}

func refuseClaim(w http.ResponseWriter, key claim.Key, refusal *claim.Refusal) {
	status := refusal.HTTPStatus()
	if refusal.Reason == claim.WrongSecret && key.Secret == "" {
		w.Header().Set("WWW-Authenticate", "Bearer")
		status, refusal.Message = http.StatusUnauthorized, "Send the claim's secret in the header Authorization: Bearer."
	}
	if refusal.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
	}
	writeJSON(w, status, refusal)
}

// readJSON takes an empty body for an empty object. It refuses an unknown field, since a mistyped
// opted_out must not pass for done.
func readJSON(r *http.Request, into any) error {
	data, err := io.ReadAll(r.Body)
	if err == nil {
		data, err = file.Decode(data)
	}
	content := strings.TrimSpace(string(data))
	if err == nil && content != "" {
		decoder := json.NewDecoder(strings.NewReader(content))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(into); err == nil && decoder.InputOffset() < int64(len(content)) {
			err = errors.New("more follows the object")
		}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New(strings.TrimSpace(mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:] + " cannot be this " + mismatch.Value))
	}
	if err != nil {
		return report.ArgumentError(`the body must be one JSON object, such as {"target":"https://example.com/mcp"}: ` + text.Line(strings.TrimPrefix(err.Error(), "json: "), 100))
	}
	return nil
}
