package toolset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tmaxmax/go-sse"

	"github.com/mcplookout/lookout/internal/canon"
)

// ErrTooLarge matches Parse's error for a list with more tools, values or levels of nesting than
// it reads. That is a limit of this package, and no defect of the list.
var ErrTooLarge = errors.New("the list is too large")

const maxTools = 5000

// contents is what a saved text says of a list.
type contents struct {
	// tools are the elements of every page's tools array, in order.
	tools []canon.Value
	// instructions that are no string mean none.
	instructions      canon.Value
	instructionsKnown bool
	profile           string
	incomplete        bool
	parts             map[Part]partContents

	revision    string
	handshake   Handshake
	other       *contents
	otherStatus status
}

// Parse reads a tool list as people save it: the output of Marshal, a JSON-RPC response to tools/list, its
// result, or a bare array of tools. It also reads several responses, as an event stream, a batch
// or one to a line; it then joins the pages, and takes the instructions from the handshake.
// The text is UTF-8, and may start with HTTP headers.
//
// A list with defects is no error: see Inspect. Nor is one whose last page has a nextCursor:
// see Complete.
func Parse(saved []byte) (*List, error) {
	messages, err := splitMessages(saved)
	if err != nil {
		return nil, explainLimit(err)
	}
	var c contents
	if len(messages) == 1 && messages[0].Kind() == canon.Array && !isBatch(messages[0]) {
		c.tools = messages[0].Items()
	} else if err := c.readMessages(messages); err != nil {
		return nil, err
	}
	return c.list()
}

// Pages returns each result with tools in a text that Parse reads, with the fields that a List does not keep.
func Pages(saved []byte) (pages []json.RawMessage) {
	messages, _ := splitMessages(saved) // what does not parse has none
	for _, message := range unbatch(messages) {
		if result := resultOf(message); result.Get("tools").Exists() {
			pages = append(pages, json.RawMessage(result.Raw()))
		}
	}
	return pages
}

// resultOf takes a message that has no result for a result itself.
func resultOf(message canon.Value) canon.Value {
	if result := message.Get("result"); result.Exists() {
		return result
	}
	return message
}

// Unmarshal reads what Marshal wrote, and no other form. It is for lists that a program stored.
func Unmarshal(stored []byte) (*List, error) {
	root, err := canon.Parse(stored)
	if err != nil {
		return nil, explainLimit(err)
	}
	tools, instructions := root.Get("tools"), root.Get("instructions")
	if tools.Kind() != canon.Array {
		return nil, errors.New(`it has no "tools" array`)
	}
	c := contents{
		tools: tools.Items(), instructions: instructions, instructionsKnown: instructions.Exists(),
		profile: root.Get("profile").Text(), incomplete: root.Get("incomplete").True(),
	}
	if err := c.readBesideTools(root); err != nil {
		return nil, err
	}
	return c.list()
}

func (c *contents) list() (*List, error) {
	if len(c.tools) > maxTools {
		return nil, fmt.Errorf("%w: it holds %d tools, and the limit is %d", ErrTooLarge, len(c.tools), maxTools)
	}
	return newList(*c), nil
}

func explainLimit(err error) error {
	if isOurLimit(err) {
		return fmt.Errorf("%w: it holds %w", ErrTooLarge, err)
	}
	return err
}

func isOurLimit(err error) bool {
	refusal, ok := errors.AsType[*canon.Error](err)
	return ok && refusal.Reason.OurLimit()
}

// skipHTTPHeaders drops what `curl -i` prints before the body.
func skipHTTPHeaders(text []byte) []byte {
	for bytes.HasPrefix(text, []byte("HTTP/")) {
		for line := range bytes.Lines(text) {
			text = text[len(line):]
			if isBlank(line) {
				break
			}
		}
	}
	return text
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

func splitMessages(text []byte) ([]canon.Value, error) {
	text = skipHTTPHeaders(bytes.TrimPrefix(text, []byte("\uFEFF")))
	start := bytes.TrimSpace(text)
	if len(start) == 0 {
		return nil, errors.New("it is empty")
	}
	if start[0] != '{' && start[0] != '[' {
		return eventMessages(start)
	}
	whole, wholeErr := canon.Parse(text)
	if wholeErr == nil {
		return []canon.Value{whole}, nil
	}
	var messages []canon.Value
	var series canon.Series
	for line := range bytes.Lines(text) {
		if isBlank(line) {
			continue
		}
		message, err := series.Parse(line)
		if isOurLimit(err) && len(messages) > 0 {
			return nil, fmt.Errorf("%w of message %d", err, len(messages)+1)
		}
		if err != nil || message.Kind() != canon.Object {
			return nil, wholeErr
		}
		messages = append(messages, message)
	}
	return messages, nil
}

func eventMessages(text []byte) ([]canon.Value, error) {
	// A saved stream has often lost the blank line that ends its last event.
	const end = "\n\n"
	stream := io.MultiReader(bytes.NewReader(text), strings.NewReader(end))
	var messages []canon.Value
	var series canon.Series
	for event, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: len(text) + 2*len(end)}) {
		if err != nil {
			return nil, fmt.Errorf("reading it as an event stream: %w", err)
		}
		data := strings.TrimSpace(event.Data)
		if !strings.HasPrefix(data, "{") && !strings.HasPrefix(data, "[") {
			continue
		}
		message, err := series.Parse([]byte(data))
		if err != nil {
			return nil, fmt.Errorf("%w, in the data of message %d", err, len(messages)+1)
		}
		messages = append(messages, message)
	}
	if len(messages) == 0 {
		return nil, errors.New("it is neither a JSON object or array nor an event stream; " + expectedForms)
	}
	return messages, nil
}

const expectedForms = "expected a tools/list response, its result, or an array of tools"

func isBatch(v canon.Value) bool {
	return slices.ContainsFunc(v.Items(), func(item canon.Value) bool {
		return !item.Get("name").Exists() && (item.Get("jsonrpc").Exists() || item.Get("result").Exists())
	})
}

func (c *contents) readMessages(messages []canon.Value) error {
	var pages []canon.Value
	whyNone := errors.New(`it has no "tools" field; ` + expectedForms)
	for _, message := range unbatch(messages) {
		result := resultOf(message)
		if code, ok := message.Get("error").Get("code").Int(); ok && !message.Get("result").Exists() {
			whyNone = fmt.Errorf("it holds JSON-RPC error %d, not a tool list", code)
		}
		if result.Get("instructions").Exists() || result.Get("capabilities").Exists() {
			c.instructions, c.instructionsKnown = result.Get("instructions"), true
		}
		c.revision = cmp.Or(result.Get("protocolVersion").Text(), c.revision)
		if result.Get("tools").Exists() {
			if pages = append(pages, result); c.revision == "" && result.Get("resultType").Present() {
				c.revision = string(Modern)
			}
		}
	}
	if len(pages) == 0 {
		return whyNone
	}
	if err := c.joinPages(pages); err != nil {
		return err
	}
	return c.readBesideTools(pages[0])
}

func unbatch(messages []canon.Value) []canon.Value {
	var single []canon.Value
	for _, message := range messages {
		if message.Kind() == canon.Array {
			single = append(single, message.Items()...)
		} else {
			single = append(single, message)
		}
	}
	return single
}

func (c *contents) joinPages(pages []canon.Value) error {
	seen := map[string]bool{}
	open := true
	for _, page := range pages {
		tools, cursor := page.Get("tools"), page.Get("nextCursor")
		if tools.Kind() != canon.Array {
			return &Issue{Kind: "not_an_array", Path: "tools", Message: "is " + tools.Kind().String() + ", not an array"}
		}
		if seen[tools.Raw()] && len(tools.Items()) > 0 {
			continue
		}
		if !open {
			return errors.New("it holds more than one tool list; keep one in each file")
		}
		seen[tools.Raw()] = true
		c.tools = append(c.tools, tools.Items()...)
		c.profile = page.Get("profile").Text()
		// An empty cursor may be followed by a page, but most servers that send one mean "finished".
		open = cursor.Present()
		c.incomplete = open && cursor.Raw() != `""` || page.Get("incomplete").True()
	}
	return nil
}
