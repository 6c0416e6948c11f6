// Package attest verifies what an observatory has signed, with no network and no database.
//
// [Verify] checks an [Envelope] against the observatory's key document and returns the [Statement]
// in it, whose payload is the JSON of a [Run], an [X402Run], an [Approval] or a [Correction].
// [Proof.Verify] shows that the statement is in the observatory's log, under a signed [Checkpoint].
//
// An envelope is DSSE, signed with Ed25519; the log is an RFC 6962 Merkle tree. The file
// docs/reference/formats.md defines the formats.
package attest
