package guard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

const (
	codeParse, codeInvalidRequest, codeInvalidParams, codeInternal = -32700, -32600, -32602, -32603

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
	raw                       []byte
	method                    string
	id, params, result, error json.RawMessage

	// name and revision are those in a client's params. schema is the input schema of a tool that is called.
	name, revision string
	schema         json.RawMessage
	// open is a client's request, as the session has it.
	open *request
	// retried is set on a request that is sent again in a new session.
	retried bool
}

func parse(raw []byte) (m message, ok bool) {
	fields := objectOf(raw)
	m = message{raw: bytes.TrimSpace(raw), method: stringOf(fields["method"]), id: fields["id"], params: fields["params"], result: fields["result"], error: fields["error"]}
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

// call writes a request, or without an id a notification. What a server sends is always written anew, so
// that no client can read a repeated or a stray field otherwise than the guard did.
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
