package replay

import (
	"errors"
	"strings"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/keys"
)

// VerifyEnvelope verifies an envelope, and its inclusion proof if there is one.
func VerifyEnvelope(envelope attest.Envelope, proof *attest.Proof, document *keys.Document) *Result {
	var r Result
	statement := r.verifyEnvelope(envelope, document)
	if proof != nil && !r.HasUndecided() {
		r.verifyProof(envelope, proof, document)
	}
	return r.conclude(statement)
}

// VerifyBundle verifies the envelope, the inclusion proof and every digest, and judges the run again.
func VerifyBundle(bundle *Bundle, document *keys.Document) *Result {
	var r Result
	statement := r.verifyEnvelope(bundle.Envelope, document)
	if r.HasUndecided() {
		return &r
	}
	if bundle.Proof == nil {
		r.skip("there is no proof", stepCheckpoint)
		r.add(stepProof, Failed, "the bundle has none, so nothing shows that the run is in the log")
	} else {
		r.verifyProof(bundle.Envelope, bundle.Proof, document)
	}
	r.replay(bundle)
	return r.conclude(statement)
}

func (r *Result) conclude(statement attest.Statement) *Result {
	if r.Verified = len(r.Failures()) == 0 && !r.HasUndecided(); r.Verified {
		r.PayloadType, r.KeyID, r.Payload = &statement.Type, &statement.KeyID, statement.Payload
	}
	return r
}

// verifyEnvelope spreads the one answer of attest.Verify over the parts that it looks at.
func (r *Result) verifyEnvelope(envelope attest.Envelope, document *keys.Document) attest.Statement {
	statement, err := attest.Verify(envelope, document)
	if errors.Is(err, errors.ErrUnsupported) {
		r.add(stepPayloadType, Undecided, "%s", detail(err, attest.ErrPayloadType))
		return statement
	}
	key := "the key"
	if err == nil {
		key = "key " + statement.KeyID
	}
	parts := []struct {
		name    string
		refusal error
		passed  string
	}{
		{stepPayloadType, attest.ErrPayloadType, envelope.PayloadType},
		{stepKeyID, attest.ErrKeyID, key + " is in the key document"},
		{stepSignature, attest.ErrSignature, "made by that key over this type and payload"},
		{stepPayload, attest.ErrPayload, "in canonical form"},
		{stepKeyValidity, attest.ErrKeyValidity, "not revoked, and valid at observed_at"},
	}
	// A payload that does not decode stops verification before the key is looked at.
	_, undecodable := envelope.UnverifiedPayload()
	failed := false
	for _, part := range parts {
		switch {
		case errors.Is(err, part.refusal):
			r.add(part.name, Failed, "%s", detail(err, part.refusal))
			failed = true
		case failed || undecodable != nil && part.name != stepPayloadType,
			len(envelope.Signatures) == 0 && part.name == stepKeyID:
			r.skip("another part of the envelope failed", part.name)
		default:
			r.add(part.name, Passed, "%s", part.passed)
		}
	}
	if err != nil && !failed {
		r.Steps = RefusedKeys(err).Steps
	}
	return statement
}

func (r *Result) verifyProof(envelope attest.Envelope, proof *attest.Proof, document *keys.Document) {
	// An undecodable payload has failed already, and is in no tree.
	payload, _ := envelope.UnverifiedPayload()
	checkpoint, err := proof.Verify(attest.Statement{Type: envelope.PayloadType, Payload: payload}, document)
	switch {
	case err == nil:
		r.add(stepCheckpoint, Passed, "signed head of the log %s, size %d", checkpoint.Origin, checkpoint.Size)
		r.add(stepProof, Passed, "the payload is leaf %d of that log", proof.Index)
	case errors.Is(err, attest.ErrProof):
		r.add(stepCheckpoint, Passed, "signed by a listed key")
		r.add(stepProof, Failed, "%s", detail(err, attest.ErrProof))
	default:
		r.add(stepCheckpoint, Failed, "%s", detail(err, attest.ErrCheckpoint))
		r.skip("the checkpoint failed", stepProof)
	}
}

// detail drops the part's name, which the step gives.
func detail(err, part error) string { return strings.TrimPrefix(err.Error(), part.Error()+": ") }
