package observation_test

import (
	"fmt"
	"log"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
)

// To keep an observation, store its encoded record and its Bodies.
func ExampleDecode() {
	seen := observation.OfFile("tools.json", []byte(`{"tools":[]}`), time.Now())
	record, err := seen.Encode()
	if err != nil {
		log.Fatal(err)
	}

	kept, err := observation.Decode(record, seen.Bodies)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", kept.Target, kept.Bodies[kept.Exchanges[0].Body])
	// Output: tools.json: {"tools":[]}
}
