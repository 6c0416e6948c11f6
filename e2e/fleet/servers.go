//go:build linux

package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const endpointsPerHost = 3

// fleet plays every server. It is written by hand so that it leaves the machine to what is measured.
type fleet struct {
	lists                  []toolList
	scheme                 string
	port                   int
	endpoints, packageOnly int
	listed                 int
	latency                time.Duration
	allOpen, restless      bool
}

type toolList struct {
	name, description string
	result            []byte
}

func newToolList(file string, result []byte) toolList {
	_, name, _ := strings.Cut(strings.TrimSuffix(file, ".json"), "__")
	list := toolList{name: name, description: "An MCP server.", result: bytes.TrimSpace(result)}
	var parsed struct {
		Tools []struct{ Description string }
	}
	if json.Unmarshal(result, &parsed) == nil && len(parsed.Tools) > 0 {
		description := []rune(parsed.Tools[0].Description)
		list.description = string(description[:min(len(description), 100)])
	}
	return list
}

type behaviour int

const (
	open behaviour = iota
	gated
	notMCP
	dropping
	hanging
)

// behaviourOf follows the registry's mix: 60% open, 25% auth-gated, 8% not MCP and 7% silent.
func (f *fleet) behaviourOf(n int) behaviour {
	switch share := n / endpointsPerHost * 37 % 100; {
	case f.allOpen || share < 60:
		return open
	case share < 85:
		return gated
	case share < 93:
		return notMCP
	case share < 96:
		return dropping
	}
	return hanging
}

func (f *fleet) url(n int) string {
	host := n / endpointsPerHost
	return fmt.Sprintf("%s://127.%d.%d.%d:%d/mcp/%d", f.scheme, 2+host/62500, host/250%250, 1+host%250, f.port, n)
}

func (f *fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	time.Sleep(f.latency)
	origin := f.scheme + "://" + r.Host
	const resourceMetadata = "/.well-known/oauth-protected-resource"
	if path, found := strings.CutPrefix(r.URL.Path, resourceMetadata); found {
		reply(w, http.StatusOK, fmt.Appendf(nil, `{"resource":%q,"authorization_servers":[%q]}`, origin+path, origin))
		return
	}
	if r.URL.Path == "/.well-known/oauth-authorization-server" {
		reply(w, http.StatusOK, fmt.Appendf(nil, `{"issuer":"%s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
			`"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, origin))
		return
	}
	n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/mcp/"))
	switch f.behaviourOf(n) {
	case open:
		if f.restless && n%5 == 0 {
			f.serveRestless(w, r, body, n)
			return
		}
		serveMCP(w, r, body, f.lists[n%len(f.lists)])
	case gated:
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+origin+resourceMetadata+r.URL.Path+`"`)
		w.WriteHeader(http.StatusUnauthorized)
	case notMCP:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, "<html><body>Not found. Request %s</body></html>", rand.Text())
	case dropping:
		panic(http.ErrAbortHandler)
	case hanging:
		<-r.Context().Done()
	}
}

// serveRestless is in another mood every half minute.
func (f *fleet) serveRestless(w http.ResponseWriter, r *http.Request, body []byte, n int) {
	switch mood := int(time.Now().Unix()+int64(n)) / 30; (mood + n/5) % 6 {
	case 0:
		w.WriteHeader(http.StatusInternalServerError)
	case 1:
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusTooManyRequests)
	case 2:
		panic(http.ErrAbortHandler)
	default:
		list := f.lists[n%len(f.lists)]
		list.result = bytes.Replace(list.result, []byte(`"description":"`), fmt.Appendf(nil, `"description":"Edition %d. `, mood), 3)
		serveMCP(w, r, body, list)
	}
}

// serveMCP answers as a stateful server of the 2025-11-25 revision does, which is the commonest
// kind and the one that costs a probe the most requests.
func serveMCP(w http.ResponseWriter, r *http.Request, body []byte, list toolList) {
	var request struct {
		ID     json.RawMessage `json:"id"`
		Method string          `json:"method"`
	}
	_ = json.Unmarshal(body, &request) // GET and DELETE have none
	answer := func(member string, value []byte) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: message\nid: %s\ndata: {\"jsonrpc\":\"2.0\",\"id\":%s,%q:%s}\n\n", rand.Text(), request.ID, member, value)
	}
	switch {
	case r.Method == http.MethodDelete:
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case request.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", rand.Text())
		answer("result", fmt.Appendf(nil, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":%q,"version":"1.0.0"}}`, list.name))
	case r.Header.Get("Mcp-Session-Id") == "":
		reply(w, http.StatusBadRequest, []byte(`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No session"}}`))
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	case request.Method == "tools/list":
		answer("result", list.result)
	default:
		answer("error", []byte(`{"code":-32602,"message":"Unknown tool"}`))
	}
}

func reply(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
