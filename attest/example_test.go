package attest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/keys"
)

// What a key signed still verifies after a rotation, and no longer after a revocation.
func Example() {
	dir, err := os.MkdirTemp("", "ring")
	must(err)
	defer os.RemoveAll(dir)

	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	ring, err := keys.Create(dir, now)
	must(err)
	signer, err := ring.Signer(now)
	must(err)
	statement, err := attest.Sign(signer, attest.Run{EndpointURL: "https://tides.example/mcp", ObservedAt: attest.At(now)})
	must(err)

	verify := func() error {
		document, err := ring.Document()
		must(err)
		_, err = attest.Verify(statement.Envelope(), document)
		return err
	}

	_, err = ring.Rotate(now.Add(time.Hour))
	must(err)
	fmt.Println("after a rotation:", verify())

	_, err = ring.Revoke(statement.KeyID, now.Add(2*time.Hour))
	must(err)
	fmt.Println("refused after a revocation:", errors.Is(verify(), attest.ErrKeyValidity))
	// Output:
	// after a rotation: <nil>
	// refused after a revocation: true
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A sceptic needs the key document and an answer of get_attestation, and no network.
func ExampleVerify() {
	keysJSON, err := os.ReadFile("testdata/keys.json")
	must(err)
	document, err := keys.ParseDocument(keysJSON)
	must(err)

	answerJSON, err := os.ReadFile("testdata/attestation.json")
	must(err)
	var answer struct {
		Envelope attest.Envelope `json:"envelope"`
		Proof    attest.Proof    `json:"proof"`
	}
	must(json.Unmarshal(answerJSON, &answer))

	statement, err := attest.Verify(answer.Envelope, document)
	must(err)
	checkpoint, err := answer.Proof.Verify(attest.NewLeaf(statement.Type, statement.Payload), document)
	must(err)
	fmt.Println(statement.Type)
	fmt.Println("leaf", answer.Proof.Index, "of", checkpoint.Size, "in", checkpoint.Origin)
	// Output:
	// application/vnd.lookout.approval+json;version=1
	// leaf 1 of 3 in lookout/example
}
