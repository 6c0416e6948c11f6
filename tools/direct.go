package tools

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/canon"
)

const modernRevision = "2026-07-28"

// AnswerCall answers a Streamable HTTP request if it is a plain, well-formed tools/call, with the
// response that the SDK would give. For anything else it returns nil, and the SDK has to answer.
//
// The SDK sets a session up for every stateless request, which costs more than a lookup does.
func (s *Server) AnswerCall(ctx context.Context, header http.Header, body []byte) []byte {
	message, err := canon.Parse(body)
	if err != nil || !plainHeaders(header) || !plainCall(message) {
		return nil
	}
	params := message.Get("params")
	handle := s.handlers[params.Get("name").Text()]
	modern := header.Get("Mcp-Protocol-Version") == modernRevision
	if handle == nil || modern && !plainModern(header, params) || !modern && !plainLegacy(header, params) {
		return nil
	}

	result := handle(ctx, json.RawMessage(params.Get("arguments").Raw()))
	response := append(make([]byte, 0, len(result.structured)+len(result.text)+512), `{"jsonrpc":"2.0","id":`...)
	response = append(response, message.Get("id").Raw()...)
	response = append(response, `,"result":{"content":[{"type":"text","text":`...)
	response = append(canon.AppendString(response, strings.ToValidUTF8(result.text, "\uFFFD")), `}]`...)
	if result.structured == nil {
		response = append(response, `,"isError":true`...)
	} else {
		response = append(append(response, `,"structuredContent":`...), result.structured...)
	}
	if modern {
		response = append(response, `,"resultType":"complete","_meta":{"`+mcp.MetaKeyServerInfo+`":`...)
		response = append(append(response, s.info...), '}')
	}
	return append(response, `}}`...)
}

func plainHeaders(header http.Header) bool {
	contentType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	accept := strings.FieldsFunc(header.Get("Accept"), func(r rune) bool { return r == ',' || r == ' ' })
	return contentType == "application/json" && slices.Contains(accept, "application/json") && slices.Contains(accept, "text/event-stream") &&
		header.Get("Last-Event-Id") == ""
}

func plainCall(message canon.Value) bool {
	id, params := message.Get("id"), message.Get("params")
	_, whole := id.Int()
	_, repeated := message.RepeatedKey()
	return !repeated && hasOnly(message, "jsonrpc", "id", "method", "params") && hasOnly(params, "name", "arguments", "_meta") &&
		message.Get("jsonrpc").Text() == "2.0" && message.Get("method").Text() == "tools/call" &&
		(whole || id.Kind() == canon.String) && params.Get("arguments").Kind() == canon.Object && decodesAs[mcp.Meta](params.Get("_meta"))
}

func plainLegacy(header http.Header, params canon.Value) bool {
	meta := params.Get("_meta")
	return slices.Contains([]string{"", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"}, header.Get("Mcp-Protocol-Version")) &&
		!meta.Get(mcp.MetaKeyProtocolVersion).Exists()
}

func plainModern(header http.Header, params canon.Value) bool {
	meta := params.Get("_meta")
	capabilities := meta.Get(mcp.MetaKeyClientCapabilities)
	return header.Get("Mcp-Method") == "tools/call" && header.Get("Mcp-Name") == params.Get("name").Text() &&
		meta.Get(mcp.MetaKeyProtocolVersion).Text() == modernRevision && capabilities.Exists() && decodesAs[mcp.ClientCapabilities](capabilities) &&
		decodesAs[mcp.Implementation](meta.Get(mcp.MetaKeyClientInfo))
}

// decodesAs reports whether a member is absent, or an object that fits the SDK's type.
func decodesAs[T any](member canon.Value) bool {
	return !member.Exists() || member.Kind() == canon.Object && json.Unmarshal([]byte(member.Raw()), new(T)) == nil
}

func hasOnly(object canon.Value, keys ...string) bool {
	return !slices.ContainsFunc(object.Fields(), func(m canon.Field) bool { return !slices.Contains(keys, m.Key) })
}
