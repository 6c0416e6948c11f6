package config

import (
	"slices"
	"strings"
)

// Gemini CLI's httpUrl wins over url.
func urlKeys() []string     { return []string{"httpUrl", "url", "serverUrl", "uri"} }
func commandKeys() []string { return []string{"command", "cmd"} }

// describe reads one server. With both an address and a command and no type, clients disagree on
// which counts, so each becomes an entry.
func describe(base Entry, server node) []Entry {
	d := base.File.Client.dialect()
	kind := strings.ToLower(server.first("type", "transport").text)
	remote, local := d.remote(base, server, kind), d.local(base, server)
	wantsLocal := kind == "stdio" || kind == "local"

	var entries []Entry
	if remote.Remote() && (!wantsLocal || local.Command == nil) {
		entries = append(entries, remote)
	}
	if local.Command != nil && (kind == "" || wantsLocal || !remote.Remote()) {
		entries = append(entries, seeThroughBridge(local))
	}
	if entries == nil {
		base.Skip = &Skip{SkipInvalid, "it has neither an address nor a command"}
		if base.File.Client == Zed || server.get("source").text == "extension" {
			base.Skip = &Skip{SkipExtension, "an extension of the editor provides it"}
		}
		entries = append(entries, base)
	}
	if server.get("enabled").text == "false" || server.get("disabled").text == "true" {
		for i := range entries {
			entries[i].Skip = &Skip{SkipDisabled, "it is switched off in the config"}
		}
	}
	return entries
}

func (d dialect) remote(e Entry, server node, kind string) Entry {
	address := strings.TrimSpace(server.first(urlKeys()...).text)
	e.URL = d.parse(address)
	e.Headers = d.settings(server.first("headers", "http_headers"))
	for _, header := range server.get("env_http_headers").members() {
		e.Headers = append(e.Headers, Setting{header.name, variable(header.text)})
	}
	if name := server.get("bearer_token_env_var").text; name != "" {
		e.Headers = append(e.Headers, Setting{"Authorization", append(plain("Bearer "), variable(name)...)})
	}
	e.HeadersHelper = server.get("headersHelper").text
	signIn := server.first("oauth", "auth", "bearer_token")
	e.SignIn = signIn.kind != absent && signIn.text != "false"

	switch scheme, _, _ := strings.Cut(strings.ToLower(address), "://"); {
	case scheme == "ws", scheme == "wss", kind == "ws":
		e.Skip = &Skip{SkipTransport, "Lookout does not speak MCP over WebSocket"}
	case scheme == "unix", scheme == "pipe":
		e.Skip = &Skip{SkipTransport, "Lookout does not connect to sockets or pipes"}
	}
	return e
}

func (d dialect) local(e Entry, server node) Entry {
	command := server.first(commandKeys()...)
	details := server
	if command.kind == object { // Zed's oldest shape.
		details, command = command, command.get("path")
	}
	words := command.children
	if command.kind == scalar {
		words = []node{command}
	}
	if len(words) == 0 || strings.TrimSpace(words[0].text) == "" {
		return e
	}
	arguments := details.get("args")
	if arguments.kind == scalar {
		arguments.children = []node{arguments}
	}
	for _, word := range slices.Concat(words, arguments.children) {
		e.Command = append(e.Command, d.parse(word.text))
	}
	e.Env = d.settings(details.first("env", "environment", "envs"))
	for _, passed := range server.get("env_vars").children {
		if passed.kind == object {
			passed = passed.get("name")
		}
		e.Env = append(e.Env, Setting{passed.text, variable(passed.text)})
	}
	e.EnvFile = d.parse(server.get("envFile").text)
	e.Dir = d.parse(server.get("cwd").text)
	return e
}

func (d dialect) settings(n node) []Setting {
	var settings []Setting
	for _, member := range n.members() {
		if member.kind == scalar {
			settings = append(settings, Setting{member.name, d.parse(member.text)})
		}
	}
	return settings
}
