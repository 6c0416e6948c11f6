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
	"github.com/mcplookout/lookout/internal/quota"
	"github.com/mcplookout/lookout/report"
)

// maxAnswer is the most bytes of a result, with room left under 40 KB for the message around it.
const maxAnswer = 39_000

// tool describes one tool whose arguments decode into a Query, and which answers with a View.
type tool[Query, View any] struct {
	name, title, description string
	arguments                []argument
	// detailed names the members whose own members the output schema describes too.
	detailed []string
	// contactsOthers is false for a tool that only reads the archive.
	contactsOthers bool
	// answer returns a report.ArgumentError for what the caller can put right.
	answer func(context.Context, Query) (*View, error)
	text   func(*summary, *View)
}

// result is a tool's answer. One with no structured content is an error, and its text says which.
type result struct {
	text       string
	structured json.RawMessage
}

type handler func(ctx context.Context, arguments json.RawMessage) result

func (h handler) forSDK(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	r := h(ctx, request.Params.Arguments)
	answer := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.text}}, IsError: r.structured == nil}
	if !answer.IsError {
		answer.StructuredContent = r.structured
	}
	return answer, nil
}

// add registers a raw handler: the SDK's typed one validates and re-encodes each answer, at
// half as much CPU again. The tests hold answers to their schemas instead.
func add[Query, View any](s *Server, t tool[Query, View]) {
	s.handlers[t.name] = func(ctx context.Context, arguments json.RawMessage) (r result) {
		err := s.Turns.Call(ctx, func(ctx context.Context) (err error) {
			if r, err = t.call(ctx, s, arguments); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			return nil
		})
		if err != nil {
			return s.failure(ctx, t.name, err)
		}
		return r
	}
	s.AddTool(&mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description,
		InputSchema: inputSchema(t.arguments), OutputSchema: encoded(outline(report.SchemaOf[View](), t.detailed)),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !t.contactsOthers, IdempotentHint: !t.contactsOthers,
			DestructiveHint: new(false), OpenWorldHint: new(t.contactsOthers)},
	}, s.handlers[t.name].forSDK)
}

func (t tool[Query, View]) call(ctx context.Context, s *Server, arguments json.RawMessage) (r result, err error) {
	// The SDK runs a handler on a goroutine of its own, where a panic would end the process.
	defer contain.Panic(&err)
	var query Query
	if err := decodeArguments(arguments, t.arguments, &query); err != nil {
		return r, err
	}
	view, err := t.answer(ctx, query)
	if err != nil {
		return r, err
	}
	structured, err := json.Marshal(view)
	if err != nil {
		return r, err
	}
	form := &summary{now: s.Views.Now()}
	t.text(form, view)
	return result{text: form.within(maxAnswer - len(structured)), structured: structured}, nil
}

// failure keeps the cause of our own trouble, which can name files and hosts, for the log.
func (s *Server) failure(ctx context.Context, name string, err error) result {
	message := "Lookout could not answer, through a fault of its own. This says nothing about the server. Try again shortly."
	if mistake, ok := errors.AsType[report.ArgumentError](err); ok {
		message = name + ": " + mistake.Error() + "."
	} else if busy, ok := errors.AsType[quota.BusyError](err); ok {
		message = busy.Error() + " This says nothing about the server."
	} else if ctx.Err() == nil {
		s.options.Log.Error().Err(err).Str("tool", name).Msg("a tool could not answer")
	}
	return result{text: message}
}

// outline cuts a schema down to the members that an agent acts on, since every client puts it into a model's
// context. Any other record is only said to be an object; the API's document has it whole.
func outline(schema *jsonschema.Schema, detailed []string) *jsonschema.Schema {
	for name, member := range schema.Properties {
		record := cmp.Or(member.Items, member)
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
