package sign

import (
	"embed"

	"github.com/mcplookout/lookout/attest"
)

//go:embed schema/*.json
var schemas embed.FS

// Schema returns the JSON Schema of one of Lookout's payload types, or nil.
func Schema(payloadType string) []byte {
	name := map[string]string{
		attest.TypeRun:        "run",
		attest.TypeX402Run:    "x402-run",
		attest.TypeApproval:   "approval",
		attest.TypeCorrection: "correction",
		attest.TypeBacktest:   "backtest",
		attest.TypeRemoval:    "removal",
	}[payloadType]
	schema, _ := schemas.ReadFile("schema/" + name + ".json")
	return schema
}
