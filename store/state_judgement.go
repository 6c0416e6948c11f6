package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/mcplookout/lookout/probe/check"
)

// A Summary is stored in two parts, which are decoded one over the other. Every run writes the brief
// one. The judgement, which is most of it, stays for as long as the runs have the same Inputs.

// judgement is a seal followed by packed JSON. The seal binds the JSON to its inputs, so that
// neither other inputs nor damaged bytes can lead to a signed result.
type judgement []byte

const sealSize = 16

func seal(inputs string, packed []byte) []byte {
	sum := sha256.Sum256(slices.Concat([]byte(inputs), packed))
	return sum[:sealSize]
}

func (j judgement) packed() []byte { return j[min(len(j), sealSize):] }

func (j judgement) follows(inputs string) bool {
	return inputs != "" && bytes.HasPrefix(j, seal(inputs, j.packed()))
}

// judged and brief are the two parts.
type (
	judged struct {
		Judgement
		Facts check.Facts `json:"facts"`
	}
	brief struct {
		Summary
		LatencyMessage string `json:"latency_message,omitempty"`
	}
)

func isLatency(result check.Result) bool { return result.ID == check.LatencyProfile }

// setSummary packs a summary into a state that has the last run's.
func (s *State) setSummary(summary *Summary) (err error) {
	f := summary.Facts
	if !s.judgement.follows(summary.Inputs) {
		packed, err := packJSON(judged{summary.Judgement, f})
		if err != nil {
			return err
		}
		s.judgement = append(seal(summary.Inputs, packed), packed...)
	}
	b := brief{Summary: *summary}
	b.Judgement, b.Facts = Judgement{}, check.Facts{Answered: f.Answered, Profile: f.Profile, Transport: f.Transport,
		ProtocolRevision: f.ProtocolRevision, AuthRequired: f.AuthRequired, ToolCount: f.ToolCount, Latency: f.Latency}
	if i := slices.IndexFunc(summary.Checks, isLatency); i >= 0 {
		b.LatencyMessage = summary.Checks[i].Message
	}
	s.summary, err = packJSON(b)
	return err
}

// Summary decodes what the run named by RunID stored as its summary.
func (s State) Summary(into any) error {
	if s.summary == nil {
		return ErrNotFound
	}
	if s.judgement != nil {
		if err := unpackJSON(s.judgement.packed(), into); err != nil {
			return err
		}
	}
	summary, whole := into.(*Summary)
	if !whole {
		return unpackJSON(s.summary, into)
	}
	b := brief{Summary: *summary}
	err := unpackJSON(s.summary, &b)
	*summary = b.Summary
	if i := slices.IndexFunc(b.Checks, isLatency); i >= 0 && b.LatencyMessage != "" {
		summary.Checks[i].Message = b.LatencyMessage
	}
	return err
}

// Brief is Summary for one who needs no Judgement, and of the facts only the transport, revision,
// need of credentials and count of tools.
func (s State) Brief(into any) error {
	if s.summary == nil {
		return ErrNotFound
	}
	return unpackJSON(s.summary, into)
}

// JudgementOf returns what was found before, if the inputs were the same. Its latency is an earlier run's.
func (s State) JudgementOf(inputs string) (_ Judgement, _ check.Facts, found bool) {
	var j judged
	found = s.judgement.follows(inputs) && unpackJSON(s.judgement.packed(), &j) == nil
	return j.Judgement, j.Facts, found
}

func (t *tx) putJudgement(ctx context.Context, endpointID int64, before, now judgement) {
	if !bytes.Equal(before, now) {
		t.exec(ctx, `INSERT INTO judgements (endpoint_id, data) VALUES ($1, $2)
			ON CONFLICT (endpoint_id) DO UPDATE SET data = excluded.data`, endpointID, []byte(now))
	}
}
