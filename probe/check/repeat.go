package check

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
)

// Inputs is a digest of all that Run makes of an observation, other than its latency. Two
// observations with the same one, held to the same baseline by the same build, give reports that differ only as Retime
// makes them. It reads no body: the exchanges name each by its digest.
func Inputs(seen *observation.Observation) [sha256.Size]byte {
	timeless := *seen
	timeless.ObservedAt, timeless.Exchanges = time.Time{}, slices.Clone(seen.Exchanges)
	for i := range timeless.Exchanges {
		x := &timeless.Exchanges[i]
		x.Millis = min(x.Millis, 1) // whether an answer came
	}
	// The date matters to a certificate alone.
	var certificate Result
	dated := &evidence{seen: seen}
	if seen.TLS != nil {
		certificate = tlsCertificate(dated)
	}
	hash := sha256.New()
	// None of these can fail to encode.
	_ = json.NewEncoder(hash).Encode([]any{&timeless, certificate, dated.notes})
	return [sha256.Size]byte(hash.Sum(nil))
}

// Retime gives a report the latency of another observation with the same Inputs.
func (r *Report) Retime(seen *observation.Observation) {
	if r.Facts.Latency == nil {
		return
	}
	bodiless := *seen
	bodiless.Bodies = nil
	e := gather(&bodiless, nil)
	r.Facts.Latency = e.latency()
	for i := range r.Results {
		if r.Results[i].ID == LatencyProfile {
			r.Results[i].Message = latencyProfile(e).Message
		}
	}
}
