package config

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxSearched is the size of the largest file that is taken for a config by its extension alone.
const maxSearched = 1 << 20

var serversKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(mcp[-_.]?servers|context_servers)["']?\s*[:=.\]]`)
})

func unknown(name string, line int) *Problem {
	return &Problem{File: name, Line: line, Unknown: true, Message: "it declares MCP servers in a place or a shape that Lookout does not know"}
}

// declares returns a problem if a file that is no client's looks like a config with MCP servers.
func (p Places) declares(path string) *Problem {
	extension := strings.ToLower(filepath.Ext(path))
	if !slices.Contains([]string{".json", ".jsonc", ".json5", ".toml", ".yaml", ".yml", ".md"}, extension) {
		return nil
	}
	text, _ := readRegular(path, maxSearched) // No client of this user's could read it either, or it is data.
	if extension == ".md" {
		text = frontMatter().Find(text)
	}
	lower, isNamed := bytes.ToLower(text), strings.Contains(strings.ToLower(filepath.Base(path)), "mcp")
	if !isNamed && !bytes.Contains(lower, []byte("mcp")) && !bytes.Contains(lower, []byte("context_servers")) {
		return nil
	}
	lines := indexLines(text)
	root, err := parse(&File{Path: path}, text)
	if err != nil {
		if at := serversKey().FindIndex(text); at != nil {
			return unknown(p.Name(path), lines.line(at[0]))
		}
		return nil
	}
	if isNamed {
		root.name = "mcp"
	}
	if stray, found := strayServers(root, nil); found {
		return unknown(p.Name(path), lines.line(stray.offset))
	}
	return nil
}

// strayServers finds servers at any depth, under a key that speaks of MCP, outside the maps that were read.
func strayServers(n node, read []serverMap) (stray node, found bool) {
	wasRead := func(n node) bool {
		// TOML has offsets for its servers only.
		return slices.ContainsFunc(read, func(m serverMap) bool {
			return m.name == n.name && m.offset == n.offset && (n.offset > 0 || n.name == "" || len(n.children) == 0 || len(m.children) > 0 && m.children[0].offset == n.children[0].offset)
		})
	}
	if wasRead(n) {
		return node{}, false
	}
	holds := func(n node, is func(node) bool) bool {
		return slices.ContainsFunc(n.children, func(child node) bool {
			return is(child) || n.kind == array && slices.ContainsFunc(child.fields(), is)
		})
	}
	name := strings.ToLower(n.name)
	switch servers := n.get("servers"); {
	case !strings.Contains(name, "mcp") && name != "context_servers":
	case strings.HasSuffix(name, "servers") && (holds(n, isServer) || holds(n, func(c node) bool { return c.get("transport").kind == object })):
		return n, true
	case name == "mcp" && holds(n, isSurelyServer):
		return n, true
	case name == "mcp" && !wasRead(servers) && holds(servers, isServer) && (servers.kind == object || holds(servers, isSurelyServer)):
		// An OpenAPI document has a list of servers with URLs too.
		return servers, true
	}
	for _, child := range n.children {
		if stray, found := strayServers(child, read); found {
			return stray, true
		}
	}
	return node{}, false
}

// isSurelyServer is for a key such as "mcp", below which a database's url is no server.
func isSurelyServer(n node) bool {
	transports := []string{"stdio", "local", "remote", "http", "sse", "streamable-http", "streamablehttp", "streamable_http"}
	return isServer(n) && (n.get("args").kind == array || slices.Contains(transports, strings.ToLower(n.first("type", "transport").text)))
}
