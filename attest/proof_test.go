package attest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
)

type tree []tlog.Hash

func (t tree) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, t[i])
	}
	return hashes, nil
}

func TestProofs(t *testing.T) {
	signer, document := fixture(t)
	statement := func(i int64) attest.Statement {
		return attest.Statement{Type: attest.TypeRun, Payload: fmt.Append(nil, i)}
	}
	leaf := func(i int64) sign.Leaf { return sign.NewLeaf(attest.TypeRun, statement(i).Payload) }
	var stored tree
	for size := int64(1); size <= 7; size++ {
		last := leaf(size - 1)
		stored = append(stored, value(tlog.StoredHashes(size-1, last[:], stored))...)
		head := attest.Checkpoint{Origin: "lookout/test", Size: size, Root: value(tlog.TreeHash(size, stored))}
		for i := range size {
			proof := sign.NewProof(i, size, value(tlog.ProveRecord(size, i, stored)), value(sign.Checkpoint(signer, head)))
			if got, err := proof.Verify(statement(i), document); err != nil || got != head {
				t.Fatalf("leaf %d of %d: %v, %v", i, size, got, err)
			}
			edits := []func(p *attest.Proof){
				func(p *attest.Proof) { p.Index++ },
				func(p *attest.Proof) { p.Index = -1 },
				func(p *attest.Proof) { p.TreeSize++ },
				func(p *attest.Proof) { p.Hashes = append(p.Hashes, tlog.Hash(head.Root).String()) },
			}
			for h := range proof.Hashes {
				edits = append(edits, func(p *attest.Proof) { p.Hashes[h] = tlog.Hash(head.Root).String() }, func(p *attest.Proof) { p.Hashes[h] = "?" })
			}
			for n, edit := range edits {
				edited := proof
				edited.Hashes = slices.Clone(proof.Hashes)
				edit(&edited)
				if _, err := edited.Verify(statement(i), document); !errors.Is(err, attest.ErrProof) {
					t.Errorf("leaf %d of %d, edit %d: %v", i, size, n, err)
				}
			}
			if _, err := proof.Verify(statement(size), document); !errors.Is(err, attest.ErrProof) {
				t.Errorf("another leaf: %v", err)
			}
		}
	}
}

func TestRefusedCheckpoints(t *testing.T) {
	signer, document := fixture(t)
	unlisted, _ := fixture(t)
	head := attest.Checkpoint{Origin: "lookout/test", Size: 12}
	signed := string(value(sign.Checkpoint(signer, head)))
	_, witness, _ := strings.Cut(string(value(sign.Checkpoint(unlisted, head))), "\n\n")
	if got, err := attest.OpenCheckpoint([]byte(signed+witness), document); err != nil || got != head {
		t.Errorf("with a witness: %v, %v", got, err)
	}
	refused := func(text, want string) {
		t.Helper()
		if _, err := attest.OpenCheckpoint([]byte(text), document); !errors.Is(err, attest.ErrCheckpoint) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("<html>", "not a signed note")
	refused(strings.Replace(signed, "\n12\n", "\n13\n", 1), "did not sign this text")
	refused(strings.Replace(signed, "\n12\n", "\n012\n", 1), "its lines are not")
	refused(strings.Replace(signed, "\n12\n", "\n9223372036854775807\n", 1), "its lines are not")
	refused(string(value(sign.Checkpoint(unlisted, head))), "no key of the key document")
	document.Keys[0].RevokedAt = &start
	refused(signed, "which is revoked")
}
