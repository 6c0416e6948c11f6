package guard

import (
	"encoding/base64"
	"net/http"
	"strings"
)

// headerKey marks, in an input schema, an argument that is also sent as a header.
const headerKey = "x-mcp-header"

// mirror adds the headers in which 2026-07-28 repeats parts of a request. A client on stdio sends none.
func mirror(header http.Header, m message) {
	header.Set("Mcp-Protocol-Version", m.revision)
	header.Set("Mcp-Method", m.method)
	switch m.method {
	case "tools/call", "prompts/get", "resources/read":
		header.Set("Mcp-Name", headerValue(m.name))
	case "tasks/get", "tasks/update", "tasks/cancel":
		header.Set("Mcp-Name", headerValue(stringOf(objectOf(m.params)["taskId"])))
	case "events/poll", "events/stream", "events/subscribe", "events/unsubscribe":
		header.Set("Mcp-Name", headerValue(stringOf(objectOf(m.params)["name"])))
	}
	if m.method == "tools/call" && m.schema != nil {
		mirrorArguments(header, objectOf(m.schema), objectOf(objectOf(m.params)["arguments"]))
	}
}

func mirrorArguments(header http.Header, schema, arguments object) {
	for key, raw := range objectOf(schema["properties"]) {
		property, value := objectOf(raw), arguments[key]
		switch name := stringOf(property[headerKey]); {
		case !present(value):
		case name == "":
			mirrorArguments(header, property, objectOf(value))
		case value[0] == '"':
			header.Set("Mcp-Param-"+name, headerValue(stringOf(value)))
		default:
			header.Set("Mcp-Param-"+name, headerValue(string(value)))
		}
	}
}

func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	// Servers take an empty header for a missing one.
	if text != "" && text == strings.TrimSpace(text) && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) &&
		(!strings.HasPrefix(text, opening) || !strings.HasSuffix(text, closing)) {
		return text
	}
	return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
}
