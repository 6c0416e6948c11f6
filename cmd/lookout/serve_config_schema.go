package main

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/pflag"
)

// configSchema returns the JSON Schema of the config file, whose settings are serve's flags.
func configSchema(flags *pflag.FlagSet) []byte {
	type schema = jsonschema.Schema
	of := func(kind, description string) *schema { return &schema{Type: kind, Description: description} }
	never := func() *schema { return &schema{Not: &schema{}} }
	server := &schema{Type: "object", Required: []string{"name"}, AdditionalProperties: never(),
		OneOf: []*schema{{Required: []string{"url"}}, {Required: []string{"package"}}},
		Properties: map[string]*schema{
			"name":    of("string", "Its ref, as provider/name. A bare name becomes config/name."),
			"url":     of("string", "Its endpoint. ${NAME} or ${file:PATH} can stand in the path or the query."),
			"package": of("string", "A package, such as npm:@acme/tides."),
			"args":    {Type: "array", Description: "A package's arguments."},
			"env":     {Type: "array", Description: "A package's variables, as NAME or NAME=value.", Items: of("string", "")},
			"headers": {Type: "object", Description: "Write ${NAME} or ${file:PATH} in the place of a secret.",
				AdditionalProperties: &schema{Types: []string{"string", "number", "boolean"}}},
			"login":      of("boolean", "true requires a login from 'lookout login', and false never uses one. By default one is used if there is one."),
			"interval":   of("string", "The time between its runs, such as 30m."),
			"profile":    {Description: "The client profile.", Enum: []any{"bare", "full"}},
			"public":     of("boolean", "Show it to everyone, even if it is read with credentials or is at a non-public address."),
			"not-secret": of("boolean", "Anyone may know what is written out in its URL and headers."),
		}}
	whole := &schema{Schema: "https://json-schema.org/draft/2020-12/schema", Title: "lookout.yaml", Type: "object",
		PatternProperties: map[string]*schema{"^x-": {}}, AdditionalProperties: never(),
		Properties: map[string]*schema{"servers": {Types: []string{"array", "null"}, Items: server}}}
	flags.VisitAll(func(flag *pflag.Flag) {
		setting := of("string", strings.ReplaceAll(flag.Usage, "`", ""))
		switch _, isList := flag.Value.(pflag.SliceValue); {
		case slices.Contains(notInConfig, flag.Name):
			return
		case isList:
			setting.Type, setting.Types, setting.Items = "", []string{"string", "array"}, of("string", "")
		case flag.Value.Type() == "bool":
			setting.Type = "boolean"
		case flag.Value.Type() == "int":
			setting.Type = "integer"
		case flag.Value.Type() == "duration":
			setting.Type, setting.AnyOf = "", []*schema{of("string", ""), {Enum: []any{0}}}
		}
		whole.Properties[flag.Name] = setting
	})
	text, _ := json.MarshalIndent(whole, "", "  ") // it is our own, and sound
	return append(text, '\n')
}
