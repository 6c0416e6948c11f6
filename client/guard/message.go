package guard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	codeParse, codeInvalidRequest, codeNoMethod, codeInvalidParams, codeInternal = -32700, -32600, -32601, -32602, -32603

	metaPrefix = "io.modelcontextprotocol/"
)

// object is one level of JSON. Unlike a struct, it matches names exactly, as clients do.
type object map[string]json.RawMessage

// objectOf is nil for anything but an object.
func objectOf(raw []byte) (o object) {
	_ = json.Unmarshal(raw, &o)
	return o
}

func stringOf(raw []byte) (text string) {
	_ = json.Unmarshal(raw, &text)
	return text
}

func present(raw []byte) bool { return len(raw) > 0 && string(raw) != "null" }

// only returns those of the fields that o has.
func (o object) only(names ...string) object {
	kept := object{}
	for _, name := range names {
		if value, ok := o[name]; ok {
			kept[name] = value
		}
	}
	return kept
}

// dropLookalikes takes out the fields that a reader who ignores case would take for one of these.
func (o object) dropLookalikes(names ...string) {
	maps.DeleteFunc(o, func(key string, _ json.RawMessage) bool {
		return slices.ContainsFunc(names, func(name string) bool { return key != name && strings.EqualFold(key, name) })
	})
}

// encode is for strings, and for JSON that has been parsed before.
func encode(value any) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(b.Bytes())
}

// message is a JSON-RPC request, notification or response.
type message struct {
	method                    string
	id, params, result, error json.RawMessage

	// name and revision are those in a client's params. schema is that of a called tool whose arguments go in headers.
	name, revision string
	schema         json.RawMessage
	// open is a client's request, as the session has it.
	open *request
	// retried is set on a request that is sent again in a new session.
	retried bool
}

func parse(raw []byte) (m message, ok bool) {
	fields := objectOf(raw)
	m = message{method: stringOf(fields["method"]), id: fields["id"], params: fields["params"], result: fields["result"], error: fields["error"]}
	return m, fields != nil
}

// unbatch returns the messages of a line, and whether it is a batch.
func unbatch(line []byte) (messages []json.RawMessage, isBatch bool) {
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return nil, false
	} else if line[0] == '[' && json.Unmarshal(line, &messages) == nil && len(messages) > 0 {
		return messages, true
	}
	return []json.RawMessage{line}, false
}

func (m message) isRequest() bool { return m.method != "" && present(m.id) }

// isResponse is false for what has neither a result nor an error.
func (m message) isResponse() bool {
	return m.method == "" && m.id != nil && (m.result != nil || present(m.error))
}

// text writes the message anew. None is relayed as it came, so that no peer can read a repeated or a
// stray field otherwise than the guard did.
func (m message) text() []byte {
	switch {
	case m.method != "":
		return call(m.id, m.method, m.params)
	case present(m.error):
		return response(m.id, "error", m.error)
	}
	return response(m.id, "result", m.result)
}

// keyOf is the same for two spellings of one id.
func keyOf(id []byte) string {
	if bytes.HasPrefix(id, []byte(`"`)) {
		return `"` + stringOf(id)
	}
	if number, err := strconv.ParseFloat(string(id), 64); err == nil && bytes.ContainsAny(id, ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return string(id)
}

// call writes a request, or without an id a notification.
func call(id []byte, method string, params []byte) []byte {
	text := append([]byte(`{"jsonrpc":"2.0","method":`), encode(method)...)
	if present(id) {
		text = append(append(text, `,"id":`...), id...)
	}
	if params != nil {
		text = append(append(text, `,"params":`...), params...)
	}
	return append(text, '}')
}

func response(id []byte, field string, value []byte) []byte {
	return slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"`+field+`":`), value, []byte("}"))
}

func failure(id []byte, code int, text string) []byte {
	return response(id, "error", fmt.Appendf(nil, `{"code":%d,"message":%s}`, code, encode(text)))
}

// asLine ends JSON with a line break, and blanks any within it, which can only be white space.
func asLine(text []byte) []byte {
	if bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" "))
	}
	return append(slices.Clip(text), '\n')
}
