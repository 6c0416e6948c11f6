package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/report"
)

// maxAnswer is the most bytes of a result, with room left under 40 KB for the message around it.
const maxAnswer = 39_000

// tool describes one tool whose arguments decode into a Query, and which answers with a View.
type tool[Query, View any] struct {
	name, title, description string
	arguments                []argument
	// detailed names the fields whose own fields the output schema describes too.
	detailed []string
	// contactsOthers is false for a tool that only reads the archive.
	contactsOthers bool
	// answer returns a report.ArgumentError for what the caller can put right.
	answer func(context.Context, Query) (*View, error)
	text   func(*summary, *View)
}

// add registers a raw handler: the SDK's typed one validates and re-encodes each answer, at
// half as much CPU again. The tests hold answers to their schemas instead.
func add[Query, View any](s *Server, t tool[Query, View]) {
	handle := func(ctx context.Context, request *mcp.CallToolRequest) (result *mcp.CallToolResult, _ error) {
		err := s.Calls.Answer(ctx, func(ctx context.Context) (err error) {
			if result, err = t.call(ctx, s, request.Params.Arguments); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return nil
		})
		if err != nil {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s.failure(ctx, t.name, err)}}, IsError: true}, nil
		}
		return result, nil
	}
	s.AddTool(&mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description,
		InputSchema: inputSchema(t.arguments), OutputSchema: encoded(outline(report.SchemaOf[View](), t.detailed)),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !t.contactsOthers, IdempotentHint: !t.contactsOthers,
			DestructiveHint: new(false), OpenWorldHint: new(t.contactsOthers)},
	}, handle)
}

func (t tool[Query, View]) call(ctx context.Context, s *Server, arguments json.RawMessage) (_ *mcp.CallToolResult, err error) {
	// The SDK runs a handler on a goroutine of its own, where a panic would end the process.
	defer contain.Panic(&err)
	var query Query
	if err := decodeArguments(arguments, t.arguments, &query); err != nil {
		return nil, err
	}
	view, err := t.answer(ctx, query)
	if err != nil {
		return nil, err
	}
	structured, err := json.Marshal(view)
	if err != nil {
		return nil, err
	}
	form := &summary{now: s.Views.Now()}
	t.text(form, view)
	text := &mcp.TextContent{Text: form.within(maxAnswer - len(structured))}
	return &mcp.CallToolResult{Content: []mcp.Content{text}, StructuredContent: json.RawMessage(structured)}, nil
}

// failure keeps the cause of our own trouble, which can name files and hosts, for the log.
func (s *Server) failure(ctx context.Context, name string, err error) string {
	message := "Lookout could not answer, through a fault of its own. This says nothing about the server. Try again shortly."
	if mistake, ok := errors.AsType[report.ArgumentError](err); ok {
		message = name + ": " + mistake.Error() + "."
	} else if busy, ok := errors.AsType[limit.BusyError](err); ok {
		message = busy.Error() + " This says nothing about the server."
	} else if ctx.Err() == nil {
		s.options.Log.Error().Err(err).Str("tool", name).Msg("a tool could not answer")
	}
	return message
}

// outline cuts a schema down to the fields that an agent acts on, since every client puts it into a model's
// context. Any other record is only said to be an object; the API's document has it whole.
func outline(schema *jsonschema.Schema, detailed []string) *jsonschema.Schema {
	// A check's message gives the gist of these, which most answers lack.
	for _, name := range []string{"compatibility_findings", "compatibility_finding_count"} {
		delete(schema.Properties, name)
	}
	for name, field := range schema.Properties {
		record := cmp.Or(field.Items, field)
		if slices.Contains(detailed, name) {
			outline(record, detailed)
		} else {
			record.Properties, record.PropertyOrder, record.Required = nil, nil, nil
		}
	}
	return schema
}

// encoded spares encoding a schema again for every tools/list.
func encoded(schema any) json.RawMessage {
	text, err := json.Marshal(schema)
	if err != nil {
		panic(err)
	}
	return text
}
