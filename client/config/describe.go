package config

import (
	"slices"
	"strings"
)

// addressKeys and commandKeys are the keys that name these in any client.
func addressKeys() []string { return []string{"httpUrl", "http_url", "url", "serverUrl", "uri"} }
func commandKeys() []string { return []string{"command", "cmd"} }
func helperKeys() []string  { return []string{"headersHelper", "http_headers_helper"} }

// describe reads what is written of one server as its client does. Where it is not known whether
// the address or the command counts, each becomes an entry.
func describe(base Entry) []Entry {
	r, server := base.File.Client.rules(), base.written
	address, command := server.first(orElse(r.address, "url")...), server.first("command")
	if address.kind == absent && command.kind == absent {
		// Another client may read the same file.
		address, command = server.first(addressKeys()...), server.first(commandKeys()...)
	}
	remote, local := r.remote(base, address), r.local(base, command)
	useRemote, useLocal := remote.Remote(), local.Command != nil
	if useRemote && useLocal && r.wins != both {
		useRemote = r.wins == theAddress || slices.Contains([]string{"http", "streamable-http", "sse", "ws", "remote"}, server.get("type").text)
		useLocal = !useRemote
	}

	var entries []Entry
	if useRemote {
		entries = append(entries, remote)
	}
	if useLocal {
		entries = append(entries, seeThroughBridge(seeThroughGuard(local)))
	}
	if entries == nil {
		switch {
		case r.client == Zed || server.get("source").text == "extension" || server.first("uses", bundleKey).kind != absent:
			base.Skip = &Skip{SkipExtension, "an extension or a bundle provides it"}
		case r.merges && server.kind == object:
			base.Skip = &Skip{SkipPartial, "it changes an entry of another config, and has no address or command of its own"}
		case holdsServers(server):
			// A client may well connect to it, so it must not pass as leading nowhere.
			base.Skip = &Skip{SkipTransport, "its address or command is in a shape that Lookout does not know"}
		default:
			base.Skip = &Skip{SkipInvalid, "it has neither an address nor a command"}
		}
		entries = append(entries, base)
	}
	if r.off.hold(server) {
		for i := range entries {
			entries[i].Skip = &Skip{SkipDisabled, "it is switched off in the config"}
		}
	}
	return entries
}

// hold reports whether the switches turn the server off, and no other that the client reads says otherwise.
func (s switches) hold(server node) bool {
	say := func(off bool) bool {
		return s.enabledFalse && server.get("enabled").is(!off) || s.disabledTrue && server.get("disabled").is(off)
	}
	return say(true) && !say(false)
}

// MarkedOff reports whether the entry has a key that would switch it off in some client.
func (e Entry) MarkedOff() bool {
	return e.written.get("enabled").text == "false" || e.written.get("disabled").text == "true"
}

// Merge returns the entries as the clients that merge their files have them: each over its
// namesake in the nearest weaker file of its own folder or one above. Weaker files come first.
func Merge(entries []Entry) []Entry {
	var merged []Entry
	namesakes := map[[2]string][]Entry{}
	for _, e := range entries {
		if e.File.Dir == "" || !e.Applies() || !e.File.Client.rules().merges {
			merged = append(merged, e)
			continue
		}
		key, these := [2]string{string(e.File.Client), e.Name}, []Entry{e}
		for _, weaker := range slices.Backward(namesakes[key]) {
			if above, _ := within(weaker.File.Dir, e.File.Dir); above && weaker.File != e.File {
				these = describe(Entry{Name: e.Name, File: e.File, Line: e.Line, written: e.written.over(weaker.written)})
				break
			}
		}
		namesakes[key], merged = append(namesakes[key], these[0]), append(merged, these...)
	}
	return merged
}

func orElse(keys []string, usual string) []string {
	if keys == nil {
		return []string{usual}
	}
	return keys
}

func (r rules) remote(e Entry, address node) Entry {
	server, url := e.written, strings.TrimSpace(address.text)
	e.URL = r.dialect.parse(url)
	e.Headers = r.dialect.settings(server.first(orElse(r.headers, "headers")...))
	for _, header := range server.get("env_http_headers").fields() {
		e.Headers = append(e.Headers, Setting{header.name, variable(header.text)})
	}
	if name := server.get("bearer_token_env_var").text; name != "" {
		e.Headers = append(e.Headers, Setting{"Authorization", append(plain("Bearer "), variable(name)...)})
	}
	e.HeadersHelper = server.first(helperKeys()...).text
	signIn := server.first("oauth", "auth", "bearer_token")
	e.SignIn = signIn.kind != absent && signIn.text != "false"

	switch scheme, _, _ := strings.Cut(strings.ToLower(url), "://"); {
	case scheme == "ws", scheme == "wss", server.get("type").text == "ws":
		e.Skip = &Skip{SkipTransport, "Lookout does not speak MCP over WebSocket"}
	case scheme == "unix", scheme == "pipe":
		e.Skip = &Skip{SkipTransport, "Lookout does not connect to sockets or pipes"}
	}
	return e
}

func (r rules) local(e Entry, command node) Entry {
	d, server := r.dialect, e.written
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
	switch arguments := details.get("args"); {
	case r.noArgs:
	case arguments.kind == scalar:
		words = slices.Concat(words, []node{arguments})
	default:
		words = slices.Concat(words, arguments.children)
	}
	for _, word := range words {
		e.Command = append(e.Command, d.parse(word.text))
	}
	e.Env = d.settings(details.first(orElse(r.env, "env")...))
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
	for _, field := range n.fields() {
		if field.kind == scalar {
			settings = append(settings, Setting{field.name, d.parse(field.text)})
		}
	}
	return settings
}
