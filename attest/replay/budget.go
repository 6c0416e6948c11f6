package replay

import (
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

// checkRunBudget refuses more than the probe would have read, which could take gigabytes to judge.
// A body counts each time that it is named, since the probe read it each time.
func checkRunBudget(seen *observation.Observation) error {
	var size, values int
	for _, exchange := range seen.Exchanges {
		size += len(seen.Bodies[exchange.Body])
	}
	if err := checkBodyBytes(size); err != nil {
		return err
	}
	for _, exchange := range seen.Exchanges {
		values += canon.CountValues(seen.Bodies[exchange.Body])
	}
	if most := suite.Defined().Budget.Values; values > most {
		return fmt.Errorf("the bodies have %d JSON values together, and no run holds more than %d", values, most)
	}
	return nil
}

// checkCycleBudget counts no values, since x402 bounds those of each body as it judges it.
func checkCycleBudget(seen *x402.Observation) error {
	size := 0
	for _, attempt := range slices.Concat(seen.Attempts, seen.Manifest) {
		size += len(seen.Bodies[attempt.Header]) + len(seen.Bodies[attempt.Body])
	}
	return checkBodyBytes(size)
}

func checkBodyBytes(size int) error {
	if most := suite.Defined().Budget.RunBytes; size > most {
		return fmt.Errorf("the bodies have %d bytes together, and no run holds more than %d MiB", size, most>>20)
	}
	return nil
}
