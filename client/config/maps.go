package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

// bundleKey holds, in an entry of our own making, the bundle that a plugin's manifest names.
const bundleKey = "bundle"

// serverMap is a place in a config that holds servers.
type serverMap struct {
	node
	skip *Skip
}

func (p Places) serverMaps(file File, root node) []serverMap {
	r := file.Client.rules()
	var found []serverMap
	for _, path := range slices.Concat(commonMaps(), r.maps) {
		servers := root.at(path)
		switch {
		case path == "mcp":
			// Gemini CLI and VS Code have an "mcp" too, which holds settings.
			if servers.kind != object || r.client == AnyClient && !holdsServers(servers) {
				continue
			}
			servers.children = slices.DeleteFunc(slices.Clone(servers.children), isMCPSetting)
		case path == "mcp.servers" && hasSettings(servers) && slices.Contains(r.maps, "mcp"):
			// It is a server of that name.
			servers.children = slices.DeleteFunc(slices.Clone(servers.children), func(n node) bool { return !isServer(n) })
		case servers.kind == absent, servers.kind != object && path == "servers" && filepath.Base(file.Path) != "mcp.json":
			continue // Other settings files have their own "servers".
		}
		found = append(found, serverMap{node: servers})
	}
	if line := root.at(r.commandLine); r.commandLine != "" && line.text != "" {
		found = append(found, serverMap{node: objectOf(line, objectOf(named(line, "mcp"), named(line, "command")))})
	}
	own := p.projectKeys()
	for _, project := range root.get("projects").fields() {
		var skip *Skip
		if !slices.Contains(own, filepath.Clean(filepath.FromSlash(project.name))) {
			skip = &Skip{SkipOtherProject, "it belongs to the project in " + text.Line(project.name, 120)}
		}
		if servers := project.get("mcpServers"); servers.kind != absent {
			found = append(found, serverMap{servers, skip})
		}
	}
	if len(found) == 0 {
		return unwrapped(file, root)
	}
	return found
}

// unwrapped returns the map of a file that is nothing but its servers, or one server.
func unwrapped(file File, root node) []serverMap {
	mayBeMap := file.Client == AnyClient || strings.HasSuffix(file.Path, "mcp.json") || file.PluginRoot != "" && !isManifest(file.Path)
	switch {
	case mayBeMap && holdsServers(root):
		root.children = slices.DeleteFunc(slices.Clone(root.children), func(n node) bool { return n.kind != object })
		return []serverMap{{node: root}}
	case file.Client != AnyClient && file.Client.rules().namedLists && isServer(root):
		name := strings.TrimSuffix(filepath.Base(file.Path), filepath.Ext(file.Path))
		return []serverMap{{node: objectOf(root, named(root, name))}}
	}
	return nil
}

// servers returns each server under its name, and false if the file's client takes no such map.
func (m serverMap) servers(file File) (servers []node, ok bool) {
	items, namedLists := m.children, file.Client.rules().namedLists
	switch {
	case m.kind == object:
		return m.children, true
	case m.kind == scalar && isManifest(file.Path):
		items = []node{m.node}
	case m.kind == scalar:
		return nil, false
	}
	for _, item := range items {
		item.offset = max(item.offset, m.offset)
		switch name := item.first("name", "uses"); {
		case item.kind == scalar && isManifest(file.Path) && !namesServerFile(item.text):
			servers = append(servers, objectOf(named(item, bundleKey), named(item, bundleKey)))
		case item.kind == scalar && (isManifest(file.Path) || strings.HasSuffix(file.Path, ".md")):
			// It names a file or a server that is read in its own right.
		case namedLists && name.kind == scalar:
			item.offset = name.offset
			servers = append(servers, named(item, name.text))
		case item.kind == object && len(item.children) > 0 && !hasSettings(item):
			servers = append(servers, item.children...)
		default:
			return nil, false
		}
	}
	return servers, true
}

func named(n node, name string) node {
	n.name = name
	return n
}

// objectOf returns an object that has the name and the place of n.
func objectOf(n node, fields ...node) node {
	return node{kind: object, name: n.name, offset: n.offset, children: fields}
}

// withInputs adds the prompts of VS Code that a server is filled from, which can run commands and have defaults.
func withInputs(server, root node) node {
	inputs := node{kind: array, name: "${input}"}
	if declared := root.first("inputs", "mcp.inputs").children; server.kind == object && len(declared) > 0 {
		used := map[string]bool{}
		for _, reference := range referencePattern().FindAllString(string(server.appendCanonical(nil)), -1) {
			used[reference] = true
		}
		inputs.children = slices.DeleteFunc(slices.Clone(declared), func(input node) bool { return !used["${input:"+input.get("id").text+"}"] })
	}
	if len(inputs.children) > 0 {
		server.children = append(slices.Clip(server.children), inputs)
	}
	return server
}

// isMCPSetting reports whether a field of OpenCode's "mcp" is its inner map or its time limits, and no server of that name.
func isMCPSetting(n node) bool {
	notNumber := func(field node) bool {
		return field.kind != scalar || field.isString || field.is(true) || field.is(false)
	}
	return n.name == "servers" && !hasSettings(n) || n.name == "timeout" && !slices.ContainsFunc(n.fields(), notNumber)
}

func isServer(n node) bool {
	return n.first(addressKeys()...).kind != absent || n.first(commandKeys()...).kind != absent
}

func holdsServers(n node) bool { return slices.ContainsFunc(n.fields(), isServer) }

// hasSettings tells an entry from a map of entries.
func hasSettings(n node) bool {
	return slices.ContainsFunc(n.fields(), func(field node) bool { return field.kind == scalar || field.kind == array })
}
