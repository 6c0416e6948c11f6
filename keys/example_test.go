package keys_test

import (
	"fmt"
	"log"
	"time"

	"github.com/mcplookout/lookout/keys"
)

const published = `{"format_version": 1, "keys": [{
	"key_id": "fd110d301d2f077d",
	"algorithm": "Ed25519",
	"spki": "MCowBQYDK2VwAyEAiojj3XQJ8ZX9UtstPLpdcspnCb8dlBIb83SIAbQPb1w=",
	"spki_sha256": "fd110d301d2f077de1414b8f99f441b1403fab207b2052fbd2c065e4ee8e7dc2",
	"valid_from": "2026-01-01T00:00:00Z",
	"valid_until": "2026-06-01T00:01:00Z",
	"revoked_at": null
}]}`

func ExampleParseDocument() {
	document, err := keys.ParseDocument([]byte(published))
	if err != nil {
		log.Fatal(err)
	}
	march := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, key := range document.Keys {
		fmt.Println(key.ID, "active:", key.Active(), "valid in March:", key.Covers(march))
	}
	// Output: fd110d301d2f077d active: false valid in March: true
}
