package attest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/keys"
)

// A sceptic needs the key document and an answer of get_attestation, or a bundle.
func Example() {
	document, err := keys.ParseDocument(read("testdata/keys.json"))
	if err != nil {
		log.Fatal(err)
	}
	var answer struct {
		Envelope attest.Envelope `json:"envelope"`
		Proof    attest.Proof    `json:"proof"`
	}
	if err := json.Unmarshal(read("testdata/attestation.json"), &answer); err != nil {
		log.Fatal(err)
	}

	statement, err := attest.Verify(answer.Envelope, document)
	if err != nil {
		log.Fatal(err)
	}
	checkpoint, err := answer.Proof.Verify(statement, document)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("entry", answer.Proof.Index, "of", checkpoint.Size, "in", checkpoint.Origin)

	if statement.Type == attest.TypeApproval {
		var approval attest.Approval
		if err := json.Unmarshal(statement.Payload, &approval); err != nil {
			log.Fatal(err)
		}
		fmt.Println(approval.ApprovedBy, "approved the tools of", approval.EndpointURL)
	}
	// Output:
	// entry 1 of 3 in lookout/example
	// operator approved the tools of https://tides.example/mcp
}

// The error names the part that does not hold.
func ExampleVerify() {
	document, err := keys.ParseDocument(read("testdata/keys.json"))
	if err != nil {
		log.Fatal(err)
	}
	_, err = attest.Verify(attest.Envelope{
		PayloadType: attest.TypeRun,
		Payload:     "e30=",
		Signatures:  []attest.Signature{{KeyID: document.Keys[0].ID, Sig: "AAAA"}},
	}, document)
	fmt.Println(errors.Is(err, attest.ErrSignature))
	// Output: true
}

// An observatory serves its latest checkpoint at /log/checkpoint.
func ExampleOpenCheckpoint() {
	document, err := keys.ParseDocument(read("testdata/keys.json"))
	if err != nil {
		log.Fatal(err)
	}
	checkpoint, err := attest.OpenCheckpoint([]byte(`lookout/example
3
KmSJfnCffCcvXRHFyFEM0VD/9Uri+/iLixSnkjgZEZk=

— lookout/example BbQYxfpzU7Qa8Kp0ZS9FJXkFLINfMMKtOqKuqYXbLwkG+ix32IVBhuxkvkj8O3sysgBuq4Y1resWPTJig1J/j3rDsgw=
`), document)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s has %d entries under the root %x…\n", checkpoint.Origin, checkpoint.Size, checkpoint.Root[:4])
	// Output: lookout/example has 3 entries under the root 2a64897e…
}

func read(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return data
}
