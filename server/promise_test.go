package server_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/internal/promise"
	"github.com/mcplookout/lookout/server"
)

func TestPromisedRoutes(t *testing.T) {
	// The pages' own styles and icon are no interface.
	routes := slices.DeleteFunc(server.Routes(newInstance(t, server.Options{}).Handler), func(pattern string) bool {
		return strings.Contains(pattern, "/assets/")
	})
	promise.Hold(t, "routes", routes)
}

func TestPromisedTools(t *testing.T) {
	var listed struct {
		Result struct {
			Tools []struct {
				Name                      string
				InputSchema, OutputSchema *jsonschema.Schema
			}
		}
	}
	decodeAnswer(t, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, &listed)
	var facts []string
	for _, tool := range listed.Result.Tools {
		facts = slices.Concat(facts, promise.Input(tool.Name+" arguments", tool.InputSchema), promise.Output(tool.Name+" answer", tool.OutputSchema))
	}
	promise.Hold(t, "tools", facts)
}

func TestPromisedAPI(t *testing.T) {
	type body struct {
		Content map[string]struct{ Schema *jsonschema.Schema }
	}
	var document struct {
		Paths map[string]map[string]struct {
			Parameters []struct {
				Name     string
				Required bool
				Schema   *jsonschema.Schema
			}
			RequestBody body
			Responses   map[int]body
		}
	}
	decodeAnswer(t, "/api/v1/openapi.json", "", &document)
	var facts []string
	for path, operations := range document.Paths {
		for method, operation := range operations {
			name := strings.ToUpper(method) + " " + strings.TrimPrefix(path, "/api/v1/")
			query := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
			for _, parameter := range operation.Parameters {
				if query.Properties[parameter.Name] = parameter.Schema; parameter.Required {
					query.Required = append(query.Required, parameter.Name)
				}
			}
			facts = slices.Concat(facts, promise.Input(name+" query", query), promise.Input(name+" body", operation.RequestBody.Content["application/json"].Schema))
			for status, response := range operation.Responses {
				facts = append(facts, promise.Output(fmt.Sprint(name, " ", status), response.Content["application/json"].Schema)...)
			}
		}
	}
	promise.Hold(t, "api", facts)
}

func decodeAnswer(t *testing.T, path, request string, into any) {
	t.Helper()
	answer := ask(newInstance(t, server.Options{}), path, request)
	if err := json.Unmarshal(answer.Body.Bytes(), into); err != nil {
		t.Fatalf("%s: %v: %s", path, err, answer.Body)
	}
}
