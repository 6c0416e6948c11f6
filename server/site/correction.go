package site

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

// correctionEnvelope serves the file that lookout verify --envelope reads.
func (s *Site) correctionEnvelope(w http.ResponseWriter, r *http.Request) {
	number, isJSON := strings.CutSuffix(r.PathValue("file"), ".json")
	id, err := strconv.ParseUint(number, 10, 62)
	if !isJSON || err != nil {
		s.NotFound(w, r)
		return
	}
	log, err := s.Scores.Corrections(r.Context(), int64(id)+1, 1)
	switch {
	case err != nil:
		s.Fail(w, r, err)
	case len(log.Corrections) == 0 || log.Corrections[0].ID != int64(id):
		s.NotFound(w, r)
	default:
		envelope, _ := json.Marshal(log.Corrections[0].Envelope) // it holds only strings
		send(w, "application/json", envelope)
	}
}
