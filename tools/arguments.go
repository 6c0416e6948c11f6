package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/report"
)

// argument is one field of a tool's input.
type argument struct {
	name     string
	required bool
	schema   jsonschema.Schema
}

func targetArgument() argument {
	return argument{name: "target", required: true, schema: jsonschema.Schema{Type: "string", Description: "A ref such as io.github.acme/tides, an endpoint URL, a domain or a bare name."}}
}

func stringArgument(name, description string, choices ...any) argument {
	return argument{name: name, schema: jsonschema.Schema{Type: "string", Description: description, Enum: choices}}
}

func cursorArgument() argument {
	return stringArgument("cursor", "The next_cursor of the page before.")
}

func limitArgument(usual, most int) argument {
	return argument{name: "limit", schema: jsonschema.Schema{Type: "integer", Default: encoded(usual), Minimum: new(1.0), Maximum: new(float64(most))}}
}

func inputSchema(arguments []argument) json.RawMessage {
	schema := jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	for _, a := range arguments {
		schema.Properties[a.name], schema.PropertyOrder = &a.schema, append(schema.PropertyOrder, a.name)
		if a.required {
			schema.Required = append(schema.Required, a.name)
		}
	}
	return encoded(&schema)
}

// decodeArguments checks names and types; the views check values. An unknown name is refused,
// since a misspelt filter or fingerprint that was ignored would give a wrong answer.
func decodeArguments(raw json.RawMessage, arguments []argument, query any) error {
	if len(raw) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(query)
	if err == nil {
		return nil
	}
	names := make([]string, len(arguments))
	for i, a := range arguments {
		names[i] = a.name
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		name, _, _ := strings.Cut(wrong.Field, ".")
		if i := slices.Index(names, name); i >= 0 {
			return report.ArgumentError(name + " must be " + typeName(arguments[i].schema.Type))
		}
	}
	problem := "the arguments must be an object"
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		problem = fmt.Sprintf("there is no argument %q", report.Echo(strings.Trim(name, `"`)))
	}
	return report.ArgumentError(problem + "; it takes " + strings.Join(names, ", "))
}

func typeName(schemaType string) string {
	switch schemaType {
	case "array":
		return `an array of strings, such as ["example.com"]`
	case "object":
		return "an object whose values are strings"
	case "integer":
		return "a whole number"
	case "boolean":
		return "true or false"
	}
	return "a string"
}
