package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// Places is what a client knows of the machine.
type Places struct {
	// Project and Home are absolute. Home is empty when the user has none.
	Project, Home string
	// OS is a value of runtime.GOOS.
	OS     string
	Getenv func(name string) string

	pluginRoot string
}

// Here returns the places of this machine for the project in dir.
func Here(dir string) (Places, error) {
	project, err := filepath.Abs(dir)
	if err != nil {
		return Places{}, fmt.Errorf("finding the project's folder: %w", err)
	}
	home, _ := os.UserHomeDir() // Only the user's own configs need it.
	return Places{Project: project, Home: home, OS: runtime.GOOS, Getenv: os.Getenv}, nil
}

// File describes the config at path, taking the client from the path.
func (p Places) File(path string) File {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return File{Path: path, Name: p.Name(path), Client: clientOf(path)}
}

// Name returns an absolute path in the form of File.Name.
func (p Places) Name(path string) string {
	inProject, fromProject := within(p.Project, path)
	inHome, fromHome := within(p.Home, path)
	switch {
	case inProject && (!inHome || len(fromProject) <= len(fromHome)):
		return fromProject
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
