// Package config finds and reads the files in which MCP clients keep their servers.
// Reading runs nothing and resolves no variable.
package config

import "fmt"

// File is one config.
type File struct {
	Path string
	// Name is the same on every machine: relative to the project, or starting with "~/".
	Name   string
	Client Client
	// Dir is the folder of the checkout that the file configures, and empty for a user's own file.
	Dir string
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
	// HeadersFile is a file with more headers, one a line.
	HeadersFile Template
	// SignIn is set when the entry has OAuth settings or a token of its own, which Lookout does not use.
	SignIn bool

	Command []Template
	Env     []Setting
	EnvFile Template
	Dir     Template

	// Inherited has the nearest file first, then those of subfolders, then those that the entry names.
	Inherited []Inherited

	// Guard is set if the client starts `lookout guard`. The fields above are then the guarded server's.
	Guard *Guard

	// Skip says why no client would connect to the entry as it stands, or why we cannot.
	Skip *Skip

	// written is the whole entry, with the keys that mean nothing to us.
	written node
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
	SkipPartial      = "partial_entry"
)

// Live reports whether a client may have a server for the entry, even if we cannot reach it.
func (e Entry) Live() bool {
	return e.Skip == nil || e.Skip.Reason == SkipExtension || e.Skip.Reason == SkipTransport || e.Skip.Reason == SkipPartial
}

// Applies reports whether a client looks at the entry in this project at all.
func (e Entry) Applies() bool {
	return e.Skip == nil || e.Skip.Reason != SkipShadowed && e.Skip.Reason != SkipOtherProject
}

// Problem is a file that could not be read. Line is 0 when the fault has no place in it.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
	// Unknown is set if the file is sound, and declares servers in a place or shape that no known client has.
	Unknown bool `json:"unknown,omitempty"`
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}
