// Package config finds and reads the files in which MCP clients keep their servers.
// Reading runs nothing and resolves no variable.
package config

import "fmt"

// Client is a program that reads a config. It decides how variables are written.
type Client string

// The clients whose files are found and read.
const (
	ClaudeCode    Client = "claude-code"
	ClaudeDesktop Client = "claude-desktop"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Windsurf      Client = "windsurf"
	Codex         Client = "codex"
	Gemini        Client = "gemini-cli"
	Zed           Client = "zed"
	Cline         Client = "cline"
	OpenCode      Client = "opencode"
	// AnyClient stands for a file whose name does not tell: every client's shapes are accepted.
	AnyClient Client = "any"
)

// File is one config.
type File struct {
	Path string
	// Name is the same on every machine: relative to the project, or starting with "~/".
	Name   string
	Client Client
	// PluginRoot is the folder of the plugin or extension that the file belongs to, if any.
	PluginRoot string
}

// Entry is one server of a config. It has a URL, a Command, both (a bridge such as mcp-remote,
// or a command that prints the headers), or neither and a Skip.
type Entry struct {
	Name string
	File File
	Line int

	URL     Template
	Headers []Setting
	// HeadersHelper is a shell command that prints more headers.
	HeadersHelper string
	// SignIn is set when the entry has OAuth settings or a token of its own, which Lookout does not use.
	SignIn bool

	Command []Template
	Env     []Setting
	EnvFile Template
	Dir     Template

	// Skip says why no client would connect to the entry as it stands, or why we cannot.
	Skip *Skip
}

// Remote reports whether the entry can be reached without running its command.
func (e Entry) Remote() bool { return !e.URL.Empty() }

// Setting is a header or an environment variable.
type Setting struct {
	Name  string
	Value Template
}

// Skip is a stable reason and a sentence for people.
type Skip struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// The reasons of a Skip.
const (
	SkipDisabled     = "disabled"
	SkipInvalid      = "invalid_entry"
	SkipShadowed     = "shadowed"
	SkipExtension    = "provided_by_extension"
	SkipOtherProject = "other_project"
	SkipTransport    = "unsupported_transport"
)

// Problem is a file that could not be read. Line is 0 when the fault has no place in it.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}
