package server

import (
	"net/http"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/signing"
)

func (s *server) keyDocument(w http.ResponseWriter, r *http.Request) {
	document, err := s.Keys.Document()
	if err != nil {
		s.fail(w, r, err)
		return
	}
	s.serveJSON(w, r, document)
}

func payloadSchema(w http.ResponseWriter, r *http.Request) {
	payloadType, known := map[string]string{
		"run.v1.json":        attest.TypeRun,
		"x402-run.v1.json":   attest.TypeX402Run,
		"approval.v1.json":   attest.TypeApproval,
		"correction.v1.json": attest.TypeCorrection,
	}[r.PathValue("file")]
	if !known {
		refuse(w, r, http.StatusNotFound, "The schemas are run.v1.json, x402-run.v1.json, approval.v1.json and correction.v1.json.")
		return
	}
	w.Header().Set("Content-Type", "application/schema+json")
	_, _ = w.Write(signing.Schema(payloadType)) // it fails only when the client has gone
}
