package config

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	pluginManifest    = ".claude-plugin/plugin.json"
	extensionManifest = "gemini-extension.json"
	// maxFolders bounds the folders that one "**" leads through, since links can form a loop.
	maxFolders = 1000
)

// File describes the config at path, taking the client from the path.
func (p Places) File(path string) File {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if file, _, ok := p.projectFile(path); ok {
		return file
	}
	lower := strings.ToLower(filepath.ToSlash(path))
	for _, r := range clients() {
		if slices.ContainsFunc(r.names, func(ending string) bool { return strings.HasSuffix(lower, ending) }) {
			return p.file(path, r.client, "")
		}
	}
	return p.file(path, AnyClient, "")
}

// projectFile reports whether a client reads path when it works in some folder. Of two files of
// one folder, that of the higher rank is the stronger. Case is ignored, as on macOS and Windows.
func (p Places) projectFile(path string) (file File, rank int, ok bool) {
	segments := strings.Split(strings.ToLower(filepath.ToSlash(path)), "/")
	// Each pattern is one name, or starts with a hidden folder. The outermost of these decides.
	for start, segment := range segments {
		if start < len(segments)-1 && !strings.HasPrefix(segment, ".") {
			continue
		}
		rest := strings.Join(segments[start:], "/")
		rank = 0
		for _, r := range clients() {
			for _, pattern := range r.project {
				if rank++; doublestar.MatchUnvalidated(strings.ToLower(pattern), rest) {
					dir := path
					for range segments[start:] {
						dir = filepath.Dir(dir)
					}
					return p.file(path, r.client, dir), rank, true
				}
			}
		}
	}
	return File{}, 0, false
}

func (p Places) file(path string, client Client, dir string) File {
	file := File{Path: path, Name: p.Name(path), Client: client}
	if _, shared := p.Shared(file.Name); shared && dir != "" {
		if inside, _ := within(p.root(), dir); inside {
			file.Dir = dir
		}
	}
	switch folder := filepath.Dir(path); {
	case isManifest(path) && client == ClaudeCode:
		file.PluginRoot = filepath.Dir(folder)
	case isManifest(path), client == ClaudeCode && len(matches(folder, pluginManifest)) > 0:
		file.PluginRoot = folder
	}
	return file
}

func isManifest(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	return strings.HasSuffix(path, "/"+pluginManifest) || strings.HasSuffix(path, "/"+extensionManifest)
}

// pathsIn returns the clients' files that configure one folder.
func pathsIn(dir string) (paths []string) {
	for _, r := range clients() {
		for _, pattern := range r.project {
			paths = append(paths, matches(dir, pattern)...)
		}
	}
	return paths
}

// UserFiles returns the configs that apply to every project of this user, with those of installed
// Claude Code plugins and Gemini CLI extensions.
func (p Places) UserFiles() (files []File) {
	if p.Home == "" {
		return nil
	}
	add := func(client Client, dir, pattern, pluginRoot string) {
		for _, path := range matches(dir, pattern) {
			file := p.file(path, client, "")
			if pluginRoot != "" {
				file.PluginRoot = pluginRoot
			}
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	for _, r := range clients() {
		for _, l := range r.user {
			for _, dir := range p.folders(l.folder) {
				add(r.client, dir, l.pattern, "")
			}
		}
	}
	var installed struct {
		Plugins map[string][]struct{ InstallPath, ProjectPath string }
	}
	list := filepath.Join(p.ClaudeHome(), "plugins", "installed_plugins.json")
	if text, err := readRegular(list, MaxSize); err != nil || json.Unmarshal(text, &installed) != nil {
		add(ClaudeCode, list, "", "") // Reading it names the fault.
	}
	for _, name := range slices.Sorted(maps.Keys(installed.Plugins)) {
		for _, plugin := range installed.Plugins[name] {
			if project := filepath.Clean(plugin.ProjectPath); plugin.ProjectPath == "" || project == p.Project || project == p.root() {
				add(ClaudeCode, plugin.InstallPath, ".mcp.json", plugin.InstallPath)
				add(ClaudeCode, plugin.InstallPath, pluginManifest, plugin.InstallPath)
			}
		}
	}
	return p.WithServerFiles(files)
}

// WithServerFiles adds the files of servers that the plugins' manifests among files name.
func (p Places) WithServerFiles(files []File) []File {
	for _, manifest := range files {
		if !isManifest(manifest.Path) {
			continue
		}
		text, _ := readRegular(manifest.Path, MaxSize) // Read names any fault.
		root, _ := parseJSON(text)
		servers := root.get("mcpServers")
		for _, item := range append(servers.children, servers) {
			if item.kind != scalar || !namesServerFile(item.text) {
				continue
			}
			file := manifest
			file.Path = filepath.Join(manifest.PluginRoot, strings.TrimPrefix(item.text, pluginRootPrefix))
			file.Name = p.Name(file.Path)
			files = append(files, file)
		}
	}
	return files
}

const pluginRootPrefix = "${CLAUDE_PLUGIN_ROOT}/"

// namesServerFile tells a JSON file of the plugin from a bundle, a URL or a way out of the plugin.
func namesServerFile(reference string) bool {
	return strings.HasSuffix(reference, ".json") && !strings.Contains(reference, "://") && filepath.IsLocal(strings.TrimPrefix(reference, pluginRootPrefix))
}

// matches returns what a pattern names below dir, whose own name may hold pattern characters. It
// keeps a path that is there but cannot be examined, so that reading it names the fault.
func matches(dir, pattern string) []string {
	folders := 0
	var match func(dir, pattern string) []string
	match = func(dir, pattern string) (found []string) {
		info, err := os.Stat(dir)
		switch {
		case os.IsNotExist(err):
			return nil
		case pattern == "":
			return []string{dir}
		case err == nil && !info.IsDir():
			return nil
		}
		first, rest, _ := strings.Cut(pattern, "/")
		if !strings.ContainsAny(first, "*{") {
			return match(filepath.Join(dir, first), rest)
		}
		if first == "**" {
			if folders++; folders == maxFolders {
				return []string{dir}
			} else if folders > maxFolders {
				return nil
			}
			found, rest = match(dir, rest), pattern
		}
		children, _ := os.ReadDir(dir)
		for _, child := range children {
			if doublestar.MatchUnvalidated(first, child.Name()) {
				found = append(found, match(filepath.Join(dir, child.Name()), rest)...)
			}
		}
		return found
	}
	return match(dir, pattern)
}
