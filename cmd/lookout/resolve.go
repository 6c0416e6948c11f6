package main

import (
	"context"

	"github.com/mcplookout/lookout/report"
)

// resolve finds the one listing that a target means, or says why there is not one.
func (a *archive) resolve(ctx context.Context, target string) (report.Resolution, error) {
	resolution, err := report.New(a.ledger, report.People).Resolve(ctx, target)
	if err != nil {
		return resolution, err
	}
	return resolution, resolution.Err()
}
