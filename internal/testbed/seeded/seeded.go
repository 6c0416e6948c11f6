// Package seeded makes the property tests of a package that imports it draw the same cases on every run.
// The command line, which is parsed later, can give another -rapid.seed.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // it defines the flags
)

func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
