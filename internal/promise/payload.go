package promise

import (
	"encoding/json"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/attest/sign"
)

// ValidatePayload holds a payload to its published schema. That allows further members, for later
// releases; this does not, so that all that is signed today is described.
func ValidatePayload(payloadType string, payload []byte) error {
	var schema jsonschema.Schema
	var instance any
	if err := errors.Join(json.Unmarshal(sign.Schema(payloadType), &schema), json.Unmarshal(payload, &instance)); err != nil {
		return err
	}
	walk("", &schema, func(_ string, node *jsonschema.Schema) {
		if node.Properties != nil {
			node.AdditionalProperties = &jsonschema.Schema{Not: new(jsonschema.Schema)}
		}
	})
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(instance)
}
