package server

import (
	"net/http"

	"github.com/mcplookout/lookout/attest/sign"
)

func (s *server) keyDocument(w http.ResponseWriter, r *http.Request) {
	document, err := s.Keys.Document()
	if err != nil {
		s.fail(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, document)
}

func payloadSchema(payloadType string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/schema+json")
		_, _ = w.Write(sign.Schema(payloadType)) // it fails only when the client has gone
	}
}
