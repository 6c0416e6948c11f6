package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/jsonc"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	// MaxSize bounds a config. Claude Code keeps its history in the same file as its servers.
	MaxSize    = 16 << 20
	maxEntries = 2000
	// maxEntryText bounds all entries together, since redacting costs far more than parsing.
	maxEntryText = 1 << 20
)

// Read returns every entry of a config, in the order of the file. The error is a *Problem.
func (p Places) Read(file File) ([]Entry, error) {
	text, err := readRegular(file.Path, MaxSize)
	if err != nil {
		return nil, problem(file, err)
	}
	return p.Parse(file, text)
}

// Parse is Read for a config that is already decoded.
func (p Places) Parse(file File, text []byte) ([]Entry, error) {
	root, err := parse(&file, text)
	if err != nil {
		return nil, problem(file, err)
	}
	lines := indexLines(text)
	if root.kind == array || root.kind == scalar {
		return nil, &Problem{File: file.Name, Line: 1, Message: "a config must be an object, such as {\"mcpServers\": {…}}"}
	}
	var entries []Entry
	size := 0
	for _, servers := range p.serverMaps(file, root) {
		if servers.kind == array && len(servers.children) > 0 || servers.kind == scalar {
			return nil, &Problem{File: file.Name, Line: lines.line(servers.offset),
				Message: fmt.Sprintf("%q must be an object with one member for each server", servers.name)}
		}
		if size += servers.size(); size > maxEntryText || len(entries)+len(servers.children) > maxEntries {
			return nil, &Problem{File: file.Name, Message: fmt.Sprintf("it has more than %d servers, or more than %d MiB of them", maxEntries, maxEntryText>>20)}
		}
		last := map[string]int{}
		for i, server := range servers.children {
			last[server.name] = i
		}
		for i, server := range servers.children {
			base := Entry{Name: server.name, File: file, Line: lines.line(server.offset), Skip: servers.skip}
			if winner := last[server.name]; winner != i {
				base.Skip = &Skip{SkipShadowed, fmt.Sprintf("the entry of the same name on line %d replaces it", lines.line(servers.children[winner].offset))}
			}
			if base.Skip != nil {
				entries = append(entries, base)
				continue
			}
			entries = append(entries, describe(base, server)...)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Line - b.Line })
	return entries, nil
}

// parse settles, for a file whose name does not tell, whether it is Codex's.
func parse(file *File, text []byte) (node, error) {
	if file.Client == Codex {
		return parseTOML(text)
	}
	root, err := parseJSON(text)
	if err != nil && file.Client == AnyClient && strings.Contains(string(text), "["+codexServers) {
		file.Client = Codex
		return parseTOML(text)
	}
	return root, err
}

type serverMap struct {
	node
	skip *Skip
}

func (p Places) serverMaps(file File, root node) []serverMap {
	var found []serverMap
	add := func(n node, skip *Skip) {
		if n.kind != absent {
			found = append(found, serverMap{n, skip})
		}
	}
	for _, path := range []string{"mcpServers", "servers", "context_servers", codexServers,
		"mcp.servers", "settings.mcp.servers", "customizations.vscode.mcp.servers"} {
		servers := root.get(strings.Split(path, ".")...)
		// A plugin's manifest may name a file here; other settings files have their own "servers".
		if servers.kind == object || path == "mcpServers" && file.PluginRoot == "" || filepath.Base(file.Path) == "mcp.json" {
			add(servers, nil)
		}
	}
	if file.Client == VSCode {
		add(root.get("mcp.servers"), nil)
	}
	// Gemini CLI and VS Code have an "mcp" too, which holds settings.
	if mcp := root.get("mcp"); mcp.get("servers").kind != object && (file.Client == OpenCode || file.Client == AnyClient && holdsServers(mcp)) {
		add(mcp, nil)
	}
	for _, project := range root.get("projects").members() {
		var skip *Skip
		if filepath.Clean(filepath.FromSlash(project.name)) != p.Project {
			skip = &Skip{SkipOtherProject, "it belongs to the project in " + text.Line(project.name, 120)}
		}
		add(project.get("mcpServers"), skip)
	}
	if len(found) == 0 && (file.Client == AnyClient || filepath.Base(file.Path) == ".mcp.json") && holdsServers(root) {
		bare := node{kind: object}
		for _, member := range root.children {
			if member.kind == object {
				bare.children = append(bare.children, member)
			}
		}
		add(bare, nil)
	}
	return found
}

func holdsServers(n node) bool {
	return slices.ContainsFunc(n.members(), func(server node) bool {
		return server.first(urlKeys()...).kind != absent || server.first(commandKeys()...).kind != absent
	})
}

// readRegular refuses a pipe or a device, to which a link in a repository could lead.
func readRegular(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	text, err := file.Read(path, limit)
	// The caller names the file.
	return text, errors.Unwrap(err)
}

func problem(file File, err error) *Problem {
	if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		return &Problem{File: file.Name, Line: syntax.Line, Message: text.Line(syntax.Message, 200)}
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &Problem{File: file.Name, Message: text.Line(err.Error(), 300)}
}
