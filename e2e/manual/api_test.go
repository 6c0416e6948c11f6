package manual

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

type schema struct {
	Description string
	Default     json.RawMessage
	Maximum     json.RawMessage
	MaxItems    json.RawMessage
	Enum        []string
	Required    []string
	Properties  map[string]schema
}

type operation struct {
	Summary    string
	Security   json.RawMessage
	Parameters []struct {
		Name, Description string
		Required          bool
		Schema            schema
	}
	RequestBody struct {
		Content map[string]struct{ Schema schema }
	}
}

func (s schema) describeFields(b *strings.Builder) {
	for i, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if i == 0 {
			b.WriteString("\n")
		}
		field := s.Properties[name]
		words := []string{field.Description}
		if field.Enum != nil {
			words = append(words, "One of `"+strings.Join(field.Enum, "`, `")+"`.")
		}
		if most := string(field.Maximum) + string(field.MaxItems); most != "" {
			words = append(words, "At most "+most+".")
		}
		if field.Default != nil {
			words = append(words, "By default `"+string(field.Default)+"`.")
		}
		if slices.Contains(s.Required, name) {
			words = append(words, "Required.")
		}
		fmt.Fprintln(b, strings.TrimSuffix("- `"+name+"`: "+strings.TrimSpace(strings.Join(words, " ")), ": "))
	}
}

func TestDocsOfToolsAndRoutes(t *testing.T) {
	served := harness.New(t).Serve()
	client := mcp.NewClient(&mcp.Implementation{Name: "manual", Version: "1"}, nil)
	session := testbed.Must(client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: served.URL + "/mcp"}, nil))
	defer session.Close()

	var b strings.Builder
	b.WriteString("[Reading an answer](answers.md) explains what these give, and `/api/v1/openapi.json` has every field.\n\n## Tools\n\nThey are at `/mcp`.\n")
	for _, tool := range testbed.Must(session.ListTools(t.Context(), nil)).Tools {
		var arguments schema
		testbed.Check(json.Unmarshal(testbed.Must(json.Marshal(tool.InputSchema)), &arguments))
		fmt.Fprintf(&b, "\n### `%s`\n\n%s\n", tool.Name, tool.Description)
		arguments.describeFields(&b)
	}

	b.WriteString("\n## Routes\n")
	paths := harness.GetJSON[struct {
		Paths map[string]map[string]operation
	}]("%s/api/v1/openapi.json", served.URL).Paths
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		for _, method := range slices.Sorted(maps.Keys(paths[path])) {
			o := paths[path][method]
			if o.Security != nil {
				o.Summary += " It takes the claim's secret as a Bearer token."
			}
			fmt.Fprintf(&b, "\n### `%s %s`\n\n%s\n", strings.ToUpper(method), path, o.Summary)
			query := schema{Properties: map[string]schema{}}
			for _, p := range o.Parameters {
				p.Schema.Description = p.Description
				if query.Properties[p.Name] = p.Schema; p.Required {
					query.Required = append(query.Required, p.Name)
				}
			}
			query.describeFields(&b)
			o.RequestBody.Content["application/json"].Schema.describeFields(&b)
		}
	}
	testbed.GeneratedPage(t, "api.md", "Tools and API", b.String())
}
