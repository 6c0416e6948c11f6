package attest_test

import (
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
