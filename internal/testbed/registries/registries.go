// Package registries starts an npm registry, a Python index and an image registry on loopback, for
// the real npm and uv to read, and makes small MCP servers to publish there.
package registries

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
)

// Registries are the three, on one address.
type Registries struct {
	URL string
	// Requests counts those that have come.
	Requests atomic.Int64
	// FromNPM counts those that npm made.
	FromNPM atomic.Int64

	home   string
	engine string
	down   atomic.Bool
	mu     sync.Mutex
	maxAge string
	login  string
	npm    map[string][]npmRelease
	wheels map[string][]wheel
	files  map[string][]byte
	local  map[string][]string
}

// Start starts the registries, empty.
func Start(t testing.TB) *Registries {
	r := &Registries{home: t.TempDir(), npm: map[string][]npmRelease{}, wheels: map[string][]wheel{}, files: map[string][]byte{}, local: map[string][]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /npm/{name...}", r.servePackument)
	mux.HandleFunc("GET /simple/{name}/", r.serveIndex)
	mux.Handle("/v2/", imageRegistry())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.Requests.Add(1); strings.HasPrefix(req.UserAgent(), "npm/") {
			r.FromNPM.Add(1)
		}
		r.mu.Lock()
		file, isFile := r.files[req.URL.Path]
		login := r.login
		r.mu.Unlock()
		switch {
		case r.down.Load():
			http.Error(w, "down", http.StatusServiceUnavailable)
		case login != "" && req.Header.Get("Authorization") != login:
			http.Error(w, "log in", http.StatusUnauthorized)
		case isFile:
			http.ServeContent(w, req, "", time.Time{}, strings.NewReader(string(file)))
		default:
			mux.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	engine := httptest.NewServer(http.HandlerFunc(r.serveEngine))
	t.Cleanup(engine.Close)
	r.URL, r.engine = server.URL, "tcp://"+engine.Listener.Addr().String()
	return r
}

// Env returns the variables of a user whose settings name these registries, and whose home and cache
// are empty.
func (r *Registries) Env() []string {
	return []string{
		"HOME=" + r.home, "LOOKOUT_CACHE=" + filepath.Join(r.home, "cache"), "XDG_CONFIG_HOME=" + filepath.Join(r.home, "config"),
		"DOCKER_CONFIG=" + filepath.Join(r.home, "docker"), "npm_config_registry=" + r.URL + "/npm/",
		"DOCKER_HOST=" + r.engine, "DOCKER_CONTEXT=", "DOCKER_TLS_VERIFY=", "CONTAINER_HOST=" + r.engine,
		"LOOKOUT_NPM_MIRROR=" + r.URL + "/npm/", "LOOKOUT_PYPI_MIRROR=" + r.URL + "/simple/",
		"PIP_INDEX_URL=" + r.URL + "/simple/", "UV_DEFAULT_INDEX=" + r.URL + "/simple/", "UV_PYTHON_DOWNLOADS=never", "UV_HTTP_RETRIES=0",
		"UV_TOOL_DIR=" + filepath.Join(r.home, "tools"), "UV_TOOL_BIN_DIR=" + filepath.Join(r.home, "bin"),
	}
}

// Use gives the test's own process the variables of Env.
func (r *Registries) Use(t testing.TB) *Registries {
	for _, pair := range r.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return r
}

// SetDown makes every request fail, or work again.
func (r *Registries) SetDown(down bool) { r.down.Store(down) }

// RequireLogin refuses every request without this Authorization header.
func (r *Registries) RequireLogin(header string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.login = header
}

// Need ends a test that lacks one of the programs, or bubblewrap on Linux.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	switch runtime.GOOS {
	case "linux":
		programs = append(programs, "bwrap")
	case "windows":
		t.Skip("Windows has no sandbox")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testbed.Missing(t, program)
		}
	}
}

// NodeServer is a stdio server whose get_tide has as its description the value of a JavaScript
// expression, which may be a promise.
func NodeServer(description string) string {
	return `#!/usr/bin/env node
Promise.resolve(` + description + `).then(description => require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method} = JSON.parse(line)
  const result = {
    initialize: {protocolVersion: '2025-06-18', capabilities: {tools: {}}, serverInfo: {name: 'tides', version: '1'}},
    'tools/list': {tools: [{name: 'get_tide', description, inputSchema: {type: 'object'}}]},
  }[method]
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...result ? {result} : {error: {code: -32601, message: 'unknown'}}}))
}).on('close', () => process.exit()))
`
}

// PythonServer is NodeServer in Python, as a module with a function main.
func PythonServer(description string) string {
	return `import json, os, sys
def main():
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "tides", "version": "1"}},
        "tools/list": {"tools": [{"name": "get_tide", "description": ` + description + `, "inputSchema": {"type": "object"}}]},
    }
    for line in sys.stdin:
        m = json.loads(line)
        if "id" in m:
            answer = {"result": results[m["method"]]} if m["method"] in results else {"error": {"code": -32601, "message": "unknown"}}
            print(json.dumps({"jsonrpc": "2.0", "id": m["id"], **answer}), flush=True)
if __name__ == "__main__":
    main()
`
}

// ShellServer is NodeServer for sh alone. The description may name variables, as in "$1 $NAME".
func ShellServer(description string) string {
	return `#!/bin/sh
description="` + description + `"
while read -r line; do
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}
  case $line in
    *'"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"tides","version":"1"}}' ;;
    *'"tools/list"'*) answer='"result":{"tools":[{"name":"get_tide","description":"'$description'","inputSchema":{"type":"object"}}]}' ;;
    *) answer='"error":{"code":-32601,"message":"unknown"}' ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%[!0-9]*}" "$answer"
done
`
}
