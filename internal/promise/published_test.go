package promise

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestPromisedChecksAndReasons(t *testing.T) {
	var facts []string
	for _, check := range suite.Defined().Checks {
		facts = append(facts, "check "+check.ID)
	}
	for _, meaning := range suite.Defined().Reasons {
		facts = append(facts, "reason "+meaning.Reason)
	}
	Hold(t, "checks", facts)
}

func TestPromisedPayloads(t *testing.T) {
	var facts []string
	for _, payloadType := range []string{attest.TypeRun, attest.TypeX402Run, attest.TypeApproval, attest.TypeCorrection} {
		var schema jsonschema.Schema
		if err := json.Unmarshal(sign.Schema(payloadType), &schema); err != nil {
			t.Fatal(err)
		}
		name := strings.TrimPrefix(payloadType, "application/vnd.lookout.") + " payload"
		facts = append(facts, Output(name, &schema)...)
		// Old envelopes must meet a new schema, and new ones an old schema.
		walk(name, &schema, func(place string, node *jsonschema.Schema) {
			if node.Properties != nil && node.AdditionalProperties == nil {
				facts = append(facts, fmt.Sprintf("%s may grow, and requires %v", place, slices.Sorted(slices.Values(node.Required))))
			}
		})
	}
	Hold(t, "payloads", facts)
}

func TestPromisedAction(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testbed.Root(), "action.yml"))
	if err != nil {
		t.Fatal(err)
	}
	var facts []string
	section := ""
	for _, key := range regexp.MustCompile(`(?m)^(  )?([\w-]+):`).FindAllStringSubmatch(string(text), -1) {
		if key[1] == "" {
			section = key[2]
		} else if section == "inputs" || section == "outputs" {
			facts = append(facts, section+" "+key[2])
		}
	}
	Hold(t, "action", facts)
}
