package testbed

import (
	"encoding/json"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"
)

// ValidateClosed holds a payload to a published schema. Such a schema allows further fields, for later
// releases; this does not, so that all that is signed today is described.
func ValidateClosed(published, payload []byte) error {
	var schema jsonschema.Schema
	var instance any
	if err := errors.Join(json.Unmarshal(published, &schema), json.Unmarshal(payload, &instance)); err != nil {
		return err
	}
	closeObjects(&schema)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(instance)
}

func closeObjects(node *jsonschema.Schema) {
	if node == nil {
		return
	}
	closeObjects(node.Items)
	closeObjects(node.AdditionalProperties)
	for _, children := range []map[string]*jsonschema.Schema{node.Properties, node.Defs} {
		for _, child := range children {
			closeObjects(child)
		}
	}
	for _, branches := range [][]*jsonschema.Schema{node.AnyOf, node.OneOf, node.AllOf} {
		for _, branch := range branches {
			closeObjects(branch)
		}
	}
	if node.Properties != nil {
		node.AdditionalProperties = &jsonschema.Schema{Not: new(jsonschema.Schema)}
	}
}
