// Package lookout embeds the check suite: its definition, and the sources that its digest covers.
// The command is in cmd/lookout.
package lookout

import (
	"embed"
	"io/fs"
)

//go:embed checks.json
var checksJSON string

//go:embed checks.json internal/canon internal/x402 probe toolset
var sources embed.FS

// ChecksJSON returns checks.json, which defines every check and the probe's budget.
func ChecksJSON() []byte { return []byte(checksJSON) }

// SuiteSources returns the files that a signed run's suite_digest covers, as they were built.
func SuiteSources() fs.FS { return sources }
