package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/report"
)

// maxAnswer is the most bytes of a result, with room left under 40 KB for the message around it.
const maxAnswer = 39_000

// tool describes one tool whose arguments decode into a Query, and which answers with a View.
type tool[Query, View any] struct {
	name, title, description string
	arguments                []argument
	// contactsOthers is false for a tool that only reads the archive.
	contactsOthers bool
	// answer returns a report.ArgumentError for what the caller can put right.
	answer func(context.Context, Query) (*View, error)
	text   func(*text, *View)
}

// add registers a raw handler: the SDK's typed one validates and re-encodes each answer, at
// half as much CPU again. The tests hold answers to their schemas instead.
func add[Query, View any](s *service, t tool[Query, View]) {
	s.server.AddTool(&mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description,
		InputSchema: inputSchema(t.arguments), OutputSchema: encoded(report.SchemaOf[View]()),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !t.contactsOthers, IdempotentHint: !t.contactsOthers,
			DestructiveHint: new(false), OpenWorldHint: new(t.contactsOthers)},
	}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := t.call(ctx, s, request.Params.Arguments)
		if err != nil {
			return s.failure(ctx, t.name, err), nil
		}
		return result, nil
	})
}

func (t tool[Query, View]) call(ctx context.Context, s *service, arguments json.RawMessage) (result *mcp.CallToolResult, err error) {
	// The SDK runs a handler on a goroutine of its own, where a panic would end the process.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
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
	form := &text{now: s.views.Now()}
	t.text(form, view)
	return &mcp.CallToolResult{
		StructuredContent: json.RawMessage(structured),
		Content:           []mcp.Content{&mcp.TextContent{Text: form.within(maxAnswer - len(structured))}},
	}, nil
}

// failure keeps the cause of our own trouble, which can name files and hosts, for the log.
func (s *service) failure(ctx context.Context, name string, err error) *mcp.CallToolResult {
	message := "Lookout could not answer, through a fault of its own. This says nothing about the server. Try again shortly."
	if mistake, ok := errors.AsType[report.ArgumentError](err); ok {
		message = name + ": " + mistake.Error() + "."
	} else if ctx.Err() == nil {
		s.options.Log.Error().Err(err).Str("tool", name).Msg("a tool could not answer")
	}
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: message}}}
}

// encoded spares encoding a schema again for every tools/list.
func encoded(schema any) json.RawMessage {
	text, err := json.Marshal(schema)
	if err != nil {
		panic(err)
	}
	return text
}
