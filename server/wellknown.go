package server

import (
	"context"
	"net/http"
	"net/url"

	"github.com/mcplookout/lookout/attest/sign"
)

func (s *server) keyDocument(context.Context, url.Values) (any, error) { return s.Keys.Document() }

func (s *server) configSchema(context.Context, url.Values) (any, error) {
	return verbatim{"application/schema+json", s.ConfigSchema}, nil
}

func payloadSchema(payloadType string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/schema+json")
		_, _ = w.Write(sign.Schema(payloadType)) // it fails only when the client has gone
	}
}
