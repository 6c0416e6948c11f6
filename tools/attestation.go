package tools

import (
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

func (s *Server) addAttestation() {
	add(s, tool[report.AttestationQuery, report.Attestation]{
		name:  "get_attestation",
		title: "Get a signed run",
		description: "Gives one run as a signed DSSE envelope with its proof of inclusion in Lookout's log, for verifying offline; or null and the reason. " +
			"A signature shows what Lookout observed and when. It is no endorsement of the server. It contacts no server.",
		arguments: []argument{targetArgument(), stringArgument("run_id", "A run_id from a report or a history. The default is the latest run.")},
		answer:    s.Views.Attestation,
		text:      (*summary).attestation,
	})
}

func (t *summary) attestation(a *report.Attestation) {
	t.subject(a.Subject)
	if a.Envelope == nil {
		t.line("There is no envelope (%s).", a.Reason)
		return
	}
	t.line("Run %s, observed %s, is signed by key %s.", a.RunID, text.Dated(*a.ObservedAt, t.now), a.Envelope.Signatures[0].KeyID)
	if a.Proof != nil {
		t.line("It is leaf %d in a log of %d.", a.Proof.Index, a.Proof.TreeSize)
	}
	t.say("This shows what Lookout saw, and is no endorsement. To verify it offline, save the envelope and Lookout's /.well-known/lookout-keys.json, and run: " +
		"lookout verify --keys lookout-keys.json --envelope envelope.json")
	t.say(string(encoded(a.Envelope)))
}
