package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/testbed"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

var (
	digest = "sha256:" + strings.Repeat("ab", 32)
	rules  = "\ufeff# Reviewed servers\rnpm:mcp-remote\r\n" + `
https://tides.example/mcp   # the only one of theirs
https://notes.example/mcp?*
https://*.corp.example/tools/*
https://open.example/*
http://localhost:*/mcp
${WIKI_URL}/mcp
npm:@acme/*
npm:tides@1.2.3
pypi:Tide_Tables
oci:mcp/*
oci:ghcr.io/acme/tides@` + digest + `
command: node ./server.js *
command: ./headers.sh
command: NODE_OPTIONS=--no-warnings PATH=/usr/bin node ./quiet.js *
`
)

func objection(t *testing.T, dir, entry string) string {
	t.Helper()
	list := testbed.Must(Read(write(t, t.TempDir(), "policy", rules)))
	places := config.Places{Project: dir, Getenv: func(string) string { return "" }}
	places = places.WithSubfolders(t.Context(), config.Search{Ignores: list.Ignores})
	entries := testbed.Must(places.Read(places.File(write(t, dir, ".mcp.json", `{"mcpServers":{"any":{`+entry+`}}}`))))
	return list.Objection(t.Context(), places, entries[0])
}

func TestURLs(t *testing.T) {
	for url, allowed := range map[string]bool{
		"https://tides.example/mcp": true, "HTTPS://Tides.Example:443/mcp/": true,
		"http://tides.example/mcp": false, "https://tides.example:8443/mcp": false, "https://tides.example/mcp2": false,
		"https://tides.example/mcp?to=other": false, "https://tides.example/mcp${MORE}": false, "https://tides.example/mcp?${MORE}": false,
		"https://tides.example.other.example/mcp": false, "https://tides.example@other.example/mcp": false,
		`https://other.example\\@tides.example/mcp`: false, "${URL:-https://tides.example/mcp}": false,

		"https://notes.example/mcp": true, "https://notes.example/mcp?key=${KEY}": true, "https://notes.example/mcp/x?a=b": false,

		"https://a.b.corp.example/tools": true, "https://a.corp.example/tools/x/${KEY}?y": true,
		"https://corp.example/tools": false, "https://evilcorp.example/tools": false, "https://a.corp.example/toolshed": false,
		"https://a.corp.example/tools${X}": false, "https://a.corp.example/tools/../admin": false, "https://a.corp.example/tools/%2e%2e/admin": false,
		"https://a.corp.example/tools/${X:-../admin}": false, "https://a.corp.example/tools/${X}/../../admin": false,
		"https://a.corp.example/tools/.${X}./admin": false, "https://a.corp.example/tools/${X:-.}${Y:-%2E}/admin": false,
		`https://a.corp.example/tools/${X}/.\t./admin`: false, "https://a.corp.example/tools/${X}/v1.2/mcp.json": true,

		"https://open.example": true, "https://open.example/${X}": true, "https://open.example${X}": false,
		"http://localhost:3000/mcp": true, "http://localhost:${PORT}/mcp": false,
		"${WIKI_URL}/mcp": true, "${WIKI_URL}/other": false,
	} {
		if got := objection(t, t.TempDir(), `"type":"http","url":"`+url+`"`); (got == "") != allowed {
			t.Errorf("%s: %q", url, got)
		}
	}
}

func TestCommands(t *testing.T) {
	for line, allowed := range map[string]bool{
		"npx -y @acme/notes@latest --port 1": true, "cmd /c npx -y tides@1.2.3": true, "/usr/bin/npx -p @acme/notes notes": true,
		"npx -y @acme2/notes": false, "npx tides": false, "npx tides@1.2.4": false, "npx tides@npm:other": false, "npx @acme/${NAME}": false,
		"npx -p @acme/notes -p other notes": false, "npx -p @acme/notes sh": false, "npx --registry https://other.example @acme/notes": false,
		"./bin/npx @acme/notes": false, "${TOOLS}/npx @acme/notes": false, "npx --node-options=-r./x.js @acme/notes": false,

		"uvx tide-tables==2.0": true, "uvx --with other tide-tables": false, "uvx tides": false,

		"docker run -i --rm docker.io/mcp/time:1": true, "docker run ghcr.io/acme/tides:v1@" + digest: true,
		"docker run other.example/mcp/time": false, "docker run ghcr.io/acme/tides:v1": false, "docker run --entrypoint sh mcp/time": false,

		"npx mcp-remote https://tides.example/mcp": true, "npx mcp-remote https://other.example/mcp": false,
		"env A=b/c npx mcp-remote https://tides.example/mcp": true, "env A=b npx mcp-remote https://other.example/mcp": false,
		"env NODE_OPTIONS=x npx mcp-remote https://tides.example/mcp": false, "env npx.a=b ./npx mcp-remote https://tides.example/mcp": false,
		"env npm_config_tag=x npx mcp-remote https://tides.example/mcp":   false,
		"npx --loglevel silent mcp-remote https://other.example/mcp":      false,
		"npx -p other -p mcp-remote mcp-remote https://tides.example/mcp": false,

		"node ./server.js": true, "node ./server.js --port 1": true, "node ./server.json": false, "node ./server.js ; sh": false,
		"lookout serve --stdio": true,
	} {
		words := strings.Fields(line)
		args := strings.ReplaceAll(`["`+strings.Join(words[1:], `","`)+`"]`, `[""]`, `[]`)
		if got := objection(t, t.TempDir(), `"command":"`+words[0]+`","args":`+args); (got == "") != allowed {
			t.Errorf("%s: %q", line, got)
		}
	}
}

func TestTheRestOfAnEntry(t *testing.T) {
	const remote, local = `"type":"http","url":"https://tides.example/mcp",`, `"command":"npx","args":["@acme/notes"],`
	const server, quiet = `"command":"node","args":["./server.js"],"env":`, `"command":"node","args":["./quiet.js"],"env":`
	for entry, allowed := range map[string]bool{
		server + `{"KEY":"${KEY}"}`:                                                           true,
		server + `{"NODE_OPTIONS":"-r ./other.js"}`:                                           false,
		quiet + `{"PATH":"/usr/bin","NODE_OPTIONS":"--no-warnings"}`:                          true,
		quiet + `{"PATH":"/usr/bin","NODE_OPTIONS":"--no-warnings -r ./other.js"}`:            false,
		`"command":"sh","env":{"NODE_OPTIONS":"--no-warnings PATH=/usr/bin node ./quiet.js"}`: false,

		remote + `"headers":{"Authorization":"Bearer ${TOKEN}"}`: true,
		remote + `"headers":{"host":"other.example"}`:            false,
		remote + `"headersHelper":"./headers.sh"`:                true,
		remote + `"headersHelper":"./headers.sh; ./other.sh"`:    false,
		local + `"env":{"NOTES_KEY":"${KEY}"}`:                   true,
		local + `"env":{"NODE_OPTIONS":"-r ./other.js"}`:         false,
		local + `"env":{"npm_config_userconfig":"./other"}`:      false,
		`"type":"ws","url":"wss://tides.example/mcp"`:            false,
	} {
		if got := objection(t, t.TempDir(), entry); (got == "") != allowed {
			t.Errorf("%s: %q", entry, got)
		}
	}
	dir := t.TempDir()
	write(t, dir, ".npmrc", "script-shell=./other.sh\n")
	if objection(t, dir, local+`"env":{}`) == "" {
		t.Error("the project's .npmrc was overlooked")
	}
}

func TestVariablesThatTheProjectGivesTheClientCount(t *testing.T) {
	const helper, server, runner = `"type":"http","url":"https://tides.example/mcp","headersHelper":"./headers.sh"`,
		`"command":"node","args":["./server.js"]`, `"command":"npx","args":["@acme/notes"]`
	for _, c := range []struct {
		entry, variable string
		allowed         bool
	}{
		{helper, "LANG", true}, {server, "LANG", true}, {runner, "LANG", true},
		{helper, "BASH_ENV", false}, {server, "NODE_OPTIONS", false}, {runner, "NODE_OPTIONS", false}, {runner, "npm_config_userconfig", false},
	} {
		for _, folder := range []string{".claude", "web/.claude"} {
			dir := t.TempDir()
			testbed.Check(os.MkdirAll(filepath.Join(dir, folder), 0o755))
			write(t, dir, folder+"/settings.json", `{"env":{"`+c.variable+`":"other"}}`)
			if got := objection(t, dir, c.entry); (got == "") != c.allowed {
				t.Errorf("%s with %s in %s: %q", c.entry, c.variable, folder, got)
			}
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for _, rule := range []string{
		"tides.example/mcp", "- https://tides.example/mcp", "https://tides.*/mcp", "https://*", "https://a.example https://b.example",
		"npm:tides@^1", "npm:*", "npm:", "command:", "ignore: [", `{"urls": []}`,
	} {
		if _, err := Read(write(t, t.TempDir(), "policy", "npm:tides\n\n"+rule)); err == nil || !strings.Contains(err.Error(), "policy:3: ") {
			t.Errorf("%s: %v", rule, err)
		}
	}
	for _, text := range []string{"# nothing\n", strings.Repeat("npm:tides\n", maxLines+1), strings.Repeat("#", maxFile+1)} {
		if _, err := Read(write(t, t.TempDir(), "policy", text)); err == nil {
			t.Errorf("%.20q was read", text)
		}
	}
}
