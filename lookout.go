// Package lookout embeds the check suite. To look at a server from Go, start with package probe.
// The command is in cmd/lookout.
package lookout

import (
	"embed"
	"io/fs"
)

//go:embed checks.json internal/canon probe toolset
var suite embed.FS

// Suite returns the files that a signed run's suite_digest covers, as they were built.
// Among them is checks.json, which defines every check, every reason and the probes' budgets.
func Suite() fs.FS { return suite }
