package tools_test

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/tools"
)

type args = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// client is the SDK's, connected to the tools of an observatory.
type client struct {
	*observatory.Observatory
	t       *testing.T
	server  *mcp.Server
	session *mcp.ClientSession
	schemas map[string]*jsonschema.Resolved
}

func connect(t *testing.T) *client {
	t.Parallel()
	c := &client{Observatory: observatory.New(t), t: t, schemas: map[string]*jsonschema.Resolved{}}
	c.server = tools.New(tools.Options{Store: c.Store, Keys: c.Ledger.Ring, Now: c.Now, AllowRequestsTo: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}).Server
	ours, theirs := mcp.NewInMemoryTransports()
	must(c.server.Connect(t.Context(), ours, nil))
	c.session = must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), theirs, nil))
	t.Cleanup(func() { _ = c.session.Close() })
	for _, tool := range must(c.session.ListTools(t.Context(), nil)).Tools {
		var schema jsonschema.Schema
		if err := json.Unmarshal(must(json.Marshal(tool.OutputSchema)), &schema); err != nil {
			t.Fatal(err)
		}
		c.schemas[tool.Name] = must(schema.Resolve(nil))
	}
	return c
}

type answer struct {
	text       string
	structured map[string]any
	json       string
}

// call holds every answer to its output schema and to 40 KB.
func (c *client) call(name string, arguments args) answer {
	c.t.Helper()
	result := must(c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
	a := answer{text: result.Content[0].(*mcp.TextContent).Text, json: string(must(json.Marshal(result.StructuredContent)))}
	if result.IsError {
		c.t.Fatalf("%s: %s", name, a.text)
	}
	if err := c.schemas[name].Validate(result.StructuredContent); err != nil {
		c.t.Fatalf("%s: %v\n%.2000s", name, err, a.json)
	}
	if size := len(must(json.Marshal(result))); size > 39_800 {
		c.t.Fatalf("%s: an answer of %d bytes, %d of them structured", name, size, len(a.json))
	}
	a.structured = result.StructuredContent.(map[string]any)
	return a
}

// failure returns the text of a tool error.
func (c *client) failure(name string, arguments any) string {
	c.t.Helper()
	result := must(c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}))
	if !result.IsError {
		c.t.Errorf("%s with %v is no error", name, arguments)
	}
	return result.Content[0].(*mcp.TextContent).Text
}

// pages calls a tool until it gives no cursor.
func (c *client) pages(name string, arguments args) (answers []answer) {
	c.t.Helper()
	for {
		a := c.call(name, arguments)
		if answers = append(answers, a); a.structured["next_cursor"] == nil {
			return answers
		}
		arguments["cursor"] = a.structured["next_cursor"]
	}
}
