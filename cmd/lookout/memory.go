package main

import (
	"os"
	"runtime/debug"
)

// softMemoryLimit leaves room under 512 MiB for SQLite's caches, which the collector does not see, and for
// the gaps between large lists.
const softMemoryLimit = 272 << 20

// tradeMemoryForSpeed suits a process whose runs and requests make much garbage and keep little.
// GOGC and GOMEMLIMIT override it.
func tradeMemoryForSpeed() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	limitMemory()
}

// limitMemory has the collector work harder as the heap nears the limit, as it does for a huge tool list.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
}
