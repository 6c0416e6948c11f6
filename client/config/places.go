package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Places is what a client knows of the machine.
type Places struct {
	// Project and Home are absolute. Home is empty when the user has none.
	Project, Home string
	// Root is the root of the git checkout that holds Project, and empty outside one.
	Root string
	// OS is a value of runtime.GOOS.
	OS     string
	Getenv func(name string) string

	pluginRoot string
	// subfolderFiles, if set, lists the files from which a client in a subfolder takes variables.
	subfolderFiles func() []string
}

// Here returns the places of this machine for the project in dir.
func Here(dir string) (Places, error) {
	project, err := filepath.Abs(dir)
	if err != nil {
		return Places{}, fmt.Errorf("finding the project's folder: %w", err)
	}
	home, _ := os.UserHomeDir() // Only the user's own configs need it.
	return Places{Project: project, Home: home, Root: checkoutOf(project, home), OS: runtime.GOOS, Getenv: os.Getenv}, nil
}

// checkoutOf does not take a home folder that is kept in git for the checkout of all below it.
func checkoutOf(project, home string) string {
	for dir := project; dir != home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

func (p Places) root() string { return cmp.Or(p.Root, p.Project) }

// Shared returns the path of a File.Name, and whether that is a file of the project or its checkout.
func (p Places) Shared(name string) (path string, ok bool) {
	path = filepath.Join(p.Project, name)
	ok, _ = within(p.root(), path)
	return path, ok && !strings.HasPrefix(name, "~/") && !strings.HasPrefix(name, "/") && !filepath.IsAbs(name)
}

// folders returns the folders that a location names: "$VARIABLE|default", "~/path", or one in angle brackets.
func (p Places) folders(folder string) []string {
	if rest, ok := strings.CutPrefix(folder, "$"); ok {
		variable, otherwise, _ := strings.Cut(rest, "|")
		if value := p.Getenv(variable); value != "" {
			return []string{value}
		}
		folder = otherwise
	}
	switch folder {
	case "":
		return nil
	case "<config>":
		return []string{p.xdgConfig()}
	case "<app data>":
		return []string{p.AppData()}
	case "<vscode>":
		return []string{filepath.Join(p.AppData(), "Code", "User"), filepath.Join(p.AppData(), "Code - Insiders", "User")}
	case "<claude desktop>":
		// The older folder on Windows often keeps a stale copy.
		packages := filepath.Join(p.either("LOCALAPPDATA", "AppData", "Local"), "Packages")
		if found := matches(packages, "Claude_*/LocalCache/Roaming/Claude"); p.OS == "windows" && len(found) > 0 {
			return found[:1]
		}
		return []string{filepath.Join(p.AppData(), "Claude")}
	}
	return []string{filepath.Join(p.Home, strings.TrimPrefix(folder, "~"))}
}

// Name returns an absolute path in the form of File.Name.
func (p Places) Name(path string) string {
	inProject, fromProject := within(p.Project, path)
	inHome, fromHome := within(p.Home, path)
	inRoot, fromRoot := within(p.Root, path)
	isHomeOwn := inHome && len(fromHome) < len(fromRoot)
	switch {
	case inProject && (!inHome || len(fromProject) <= len(fromHome)):
		return fromProject
	case inRoot && !isHomeOwn:
		relative, _ := filepath.Rel(p.Project, path)
		return filepath.ToSlash(relative)
	case inHome:
		return "~/" + fromHome
	}
	return filepath.ToSlash(path)
}

func within(dir, path string) (bool, string) {
	relative, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && filepath.IsLocal(relative), filepath.ToSlash(relative)
}

func (p Places) knows(name string) bool {
	_, known := p.lookup(name)
	return known
}

func (p Places) lookup(name string) (value string, known bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "workspacePath", "cwd", "CLAUDE_PROJECT_DIR":
		return p.Project, true
	case "workspaceFolderBasename":
		return filepath.Base(p.Project), true
	case "userHome":
		return p.Home, true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "CLAUDE_PLUGIN_ROOT", "extensionPath":
		return p.pluginRoot, true
	}
	return "", false
}

// either returns the value of a variable, or else the path below Home.
func (p Places) either(variable string, belowHome ...string) string {
	if value := p.Getenv(variable); value != "" {
		return value
	}
	return filepath.Join(append([]string{p.Home}, belowHome...)...)
}

func (p Places) xdgConfig() string { return p.either("XDG_CONFIG_HOME", ".config") }

// AppData is where desktop programs keep their settings.
func (p Places) AppData() string {
	switch p.OS {
	case "darwin":
		return filepath.Join(p.Home, "Library", "Application Support")
	case "windows":
		return p.either("APPDATA", "AppData", "Roaming")
	}
	return p.xdgConfig()
}

// CodexHome is the folder of Codex's own settings.
func (p Places) CodexHome() string { return p.either("CODEX_HOME", ".codex") }

// ClaudeHome is the folder of Claude Code's skills and plugins.
func (p Places) ClaudeHome() string { return p.either("CLAUDE_CONFIG_DIR", ".claude") }

// ClaudeConfig is the file with Claude Code's user and local servers.
func (p Places) ClaudeConfig() string {
	return filepath.Join(p.either("CLAUDE_CONFIG_DIR"), ".claude.json")
}
