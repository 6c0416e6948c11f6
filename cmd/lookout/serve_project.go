package main

import (
	"context"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/report"
)

// projectServers reads the project in which a client launched `serve --stdio`, as it is now.
func projectServers(ctx context.Context) ([]report.Local, error) {
	places, err := config.Here(".")
	if err != nil {
		return nil, err
	}
	return lock.Local(ctx, places)
}
