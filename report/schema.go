package report

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/x402"
)

// SchemaOf returns the JSON Schema of a view. It allows further fields and has no enum, since views may grow.
// It panics for a type that has no JSON.
func SchemaOf[View any]() *jsonschema.Schema {
	schema, err := jsonschema.For[View](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON value."},
		reflect.TypeFor[replay.Body]():     {Types: []string{"null", "string", "object"}, Description: "Exact bytes: text, or an object with the field base64."},
		reflect.TypeFor[Release]():         {Type: "object"},
		reflect.TypeFor[[]byte]():          {Type: "string", Description: "Base64."},
		reflect.TypeFor[x402.Reason]():     {Types: []string{"null", "string"}},
		reflect.TypeFor[[]x402.Reason]():   {Types: []string{"null", "array"}, Items: &jsonschema.Schema{Type: "string"}},
		reflect.TypeFor[Reason]():          {Types: []string{"null", "string"}},
		reflect.TypeFor[check.Reason]():    {Types: []string{"null", "string"}},
	}})
	if err != nil {
		panic(err)
	}
	loosen(schema, reflect.TypeFor[View]())
	return schema
}

// loosen also makes optional the fields of an embedded pointer, which are absent when it is nil.
func loosen(schema *jsonschema.Schema, t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if schema.Items != nil {
		loosen(schema.Items, t.Elem())
	}
	if t.Kind() == reflect.Map && schema.AdditionalProperties != nil {
		loosen(schema.AdditionalProperties, t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return
	}
	schema.AdditionalProperties = nil
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if property := schema.Properties[name]; property != nil {
			loosen(property, field.Type)
		}
		for depth := 1; depth < len(field.Index); depth++ {
			if t.FieldByIndex(field.Index[:depth]).Type.Kind() == reflect.Pointer {
				schema.Required = slices.DeleteFunc(schema.Required, func(required string) bool { return required == name })
			}
		}
	}
}
