package config

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func testPlaces(t *testing.T, env map[string]string) Places {
	t.Helper()
	return Places{Project: t.TempDir(), Home: t.TempDir(), OS: "linux", Getenv: func(name string) string { return env[name] }}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

// outline gives each entry as one line, with references in angle brackets.
func outline(entries []Entry) []string {
	show := func(t Template) string {
		text := ""
		for _, p := range t {
			if p.kind == literal {
				text += p.text
			} else {
				text += "<" + p.name + ">"
			}
		}
		return text
	}
	var lines []string
	for _, e := range entries {
		line := fmt.Sprintf("%d %s", e.Line, e.Name)
		if e.Remote() {
			line += " url=" + show(e.URL)
		}
		for _, header := range e.Headers {
			line += " " + header.Name + ":" + show(header.Value)
		}
		for _, word := range e.Command {
			line += " [" + show(word) + "]"
		}
		for _, setting := range e.Env {
			line += " " + setting.Name + "=" + show(setting.Value)
		}
		if e.Skip != nil {
			line += " skip=" + e.Skip.Reason
		}
		lines = append(lines, line)
	}
	return lines
}

var samples = []struct {
	path, text string
	want       []string
}{
	{".mcp.json", `{"mcpServers": {
  "notes": {"type": "http", "url": "${BASE:-https://a.test}/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}},
  "disk": {"command": "disk", "args": ["--port", 80], "env": {"LEVEL": "warn"}},
  "live": {"type": "ws", "url": "wss://a.test"},
  "café": {"URL": "https://a.test"},
  "both": {"url": "https://a.test", "command": "x"},
  "twice": {"url": "https://a.test/1"},
  "twice": {"type": "stdio", "url": "https://a.test/2", "command": "y"}
}}`, []string{
		"2 notes url=<BASE>/mcp Authorization:Bearer <TOKEN>", "3 disk [disk] [--port] [80] LEVEL=warn",
		"4 live url=wss://a.test skip=unsupported_transport", "5 café skip=invalid_entry",
		"6 both url=https://a.test", "6 both [x]", "7 twice skip=shadowed", "8 twice [y]",
	}},
	{"plugin/.mcp.json", `{"$schema": "x", "bare": {"url": "https://a.test"}}`, []string{"1 bare url=https://a.test"}},
	{"claude_desktop_config.json", `{"mcpServers": {"far": {"command": "npx",
  "args": ["-y", "mcp-remote@0.1.2", "https://a.test/mcp", "9696", "--header", "Authorization:${AUTH}"],
  "env": {"AUTH": "Bearer abc"}}}}`, []string{
		"1 far url=https://a.test/mcp Authorization:Bearer abc [npx] [-y] [mcp-remote@0.1.2] [https://a.test/mcp] [9696] [--header] [Authorization:<>] AUTH=Bearer abc",
	}},
	{".cursor/mcp.json", `{"mcpServers": {"c": {"url": "https://a.test", "headers": {"K": "${env:KEY}"}}}}`, []string{"1 c url=https://a.test K:<KEY>"}},
	{".vscode/mcp.json", `{"inputs": [],
"servers": {"v": {"command": "run", "args": ["${workspaceFolder}"]}}}`, []string{"2 v [run] [<workspaceFolder>]"}},
	{".vscode/settings.json", `{"mcp": {"servers": {"v": {"url": "unix:///a.sock"}}}}`, []string{"1 v url=unix:///a.sock skip=unsupported_transport"}},
	{"a.code-workspace", `{"settings": {"mcp": {"servers": {"v": {"url": "https://a.test"}}}}}`, []string{"1 v url=https://a.test"}},
	{".codeium/windsurf/mcp_config.json", `{"mcpServers": {"w": {"serverUrl": "https://a.test", "headers": {"K": "${file:/k}"}}}}`, []string{"1 w url=https://a.test K:</k>"}},
	{".codex/config.toml", `model = "m"
mcp_servers.dotted.command = "d"
[mcp_servers."z z"]
url = "https://a.test"
bearer_token_env_var = "TOKEN"
env_http_headers = { K = "KEY" }
[mcp_servers.disk]
command = "disk"
enabled = false
env_vars = ["A", { name = "B" }]
[mcp_servers.disk.env]
C = "c"
`, []string{"2 dotted [d]", "3 z z url=https://a.test K:<KEY> Authorization:Bearer <TOKEN>", "7 disk [disk] C=c A=<A> B=<B> skip=disabled"}},
	{"inline.toml", "\n[mcp_servers]\n\nx = { url = \"https://a.test\" }\n", []string{"4 x url=https://a.test"}},
	{".gemini/settings.json", `{"mcp": {"allowed": ["g"], "serverCommand": "x"},
"mcpServers": {"g": {"url": "https://old.test", "httpUrl": "https://a.test/$TENANT"}}}`, []string{"2 g url=https://a.test/<TENANT>"}},
	{".zed/settings.json", `{"context_servers": {
"old": {"command": {"path": "z", "args": ["a"], "env": {"E": "e"}}},
"ext": {"settings": {}}}}`, []string{"2 old [z] [a] E=e", "3 ext skip=provided_by_extension"}},
	{"cline_mcp_settings.json", `{"mcpServers": {"c": {"type": "streamableHttp", "url": "https://${env: HOST }/", "disabled": true}}}`, []string{"1 c url=https://<HOST>/ skip=disabled"}},
	{"opencode.json", `{"mcp": {
"l": {"type": "local", "command": ["run", "it"], "environment": {"E": "{env:E}"}},
"r": {"type": "remote", "url": "https://a.test", "oauth": false}}}`, []string{"2 l [run] [it] E=<E>", "3 r url=https://a.test"}},
	{"unknown.json", `{"mcp": {"r": {"url": "https://{env:H}/${P}"}}}`, []string{"1 r url=https://<H>/<P>"}},
	{"empty/.mcp.json", "", nil},
}

func TestEveryClientAsPeopleSaveIt(t *testing.T) {
	wide := func(order binary.AppendByteOrder) func(string) string {
		return func(text string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
				data = order.AppendUint16(data, unit)
			}
			return string(data)
		}
	}
	commented := func(text string) string {
		if !strings.HasPrefix(text, "{") && text != "" {
			return strings.ReplaceAll(text, "\n", " # it's \"so\"\n")
		}
		return "/* \"{ */" + strings.ReplaceAll(text, "\n", " // it's \"so\"\n") + " // the end"
	}
	forms := map[string]func(string) string{
		"clean":    func(text string) string { return text },
		"BOM":      func(text string) string { return "\ufeff" + text },
		"CRLF":     strings.NewReplacer("\n", "\r\n").Replace,
		"UTF-16LE": wide(binary.LittleEndian),
		"UTF-16BE": wide(binary.BigEndian),
		"comments": commented,
		"commas":   strings.NewReplacer(`"}`, `",}`, `"],`, `",],`).Replace,
	}
	for _, sample := range samples {
		for name, form := range forms {
			t.Run(sample.path+"/"+name, func(t *testing.T) {
				places := testPlaces(t, nil)
				entries, err := places.Read(places.File(write(t, places.Project, sample.path, form(sample.text))))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(sample.want, outline(entries)); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestBrokenFilesAreNamedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{"a.json", "{\n\"a\": 1\n\"b\": 2}", "a.json:3: invalid character '\"' after object value (expecting ',' or '}'), at column 1"},
		{"a.json", "{\n\"a\": hunter2}", "a.json:2: invalid literal, at column 6"},
		{"a.json", "{\n\"a\": \"C:\\hunter2\"}", "a.json:2: invalid literal, at column 6"},
		{"a.json", "{\"mcpServers\": {\n\n", "a.json:1: the file ends before"},
		{"a.json", "{\n<<<<<<< HEAD\n}", "a.json:2: invalid character '<'"},
		{"a.json", "{“a”: 1}", "a.json:1: invalid character '“'"},
		{"a.json", "{\n\"mcpServers\": [{}]}", "a.json:2: \"mcpServers\" must be an object"},
		{"a.json", "[]", "must be an object"},
		{"a.json", "{\n\"\xe9\": 1}", "a.json: line 2 is not UTF-8"},
		{"a.toml", "a = 1\n[mcp_servers\n", "a.toml:2: "},
		{"a.json", strings.Repeat("[", 1<<20), "nested more than 200"},
		{"a.json", "[" + strings.Repeat("0,", 1<<20), "more than 400000 values"},
		{"a.json", strings.Repeat(" ", MaxSize+1), "limit of 16 MiB"},
		{"a.toml", strings.Repeat("\n", maxTOMLSize+1), "limit of 256 KiB"},
		{"a.json", `{"servers":{` + strings.Repeat(`"a":{},`, maxEntries+1) + "}}", "more than 2000 servers"},
		{"a.json", `{"servers":{"a":{"url":"` + strings.Repeat("a", maxEntryText) + `"}}}`, "more than 1 MiB of them"},
		{"a.json", "\n/* never closed", "a.json:2: the file ends before"},
	} {
		places := testPlaces(t, nil)
		_, err := places.Read(places.File(write(t, places.Project, c.path, c.text)))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
	places := testPlaces(t, nil)
	if _, err := places.Read(places.File(places.Project)); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder: got %v", err)
	}
}

func TestBridge(t *testing.T) {
	for command, want := range map[string]string{
		`"bunx", "mcp-remote", "U"`:                                  "U",
		`"pnpm", "dlx", "mcp-remote@latest", "U"`:                    "U",
		`"npm", "exec", "--yes", "--", "mcp-remote", "U"`:            "U",
		`"npx", "-p", "mcp-remote@1", "mcp-remote", "U"`:             "U",
		`"cmd", "/c", "npx", "-y", "mcp-remote", "U"`:                "U",
		`"C:\\Program Files\\nodejs\\npx.cmd", "mcp-remote", "U"`:    "U",
		`"/usr/bin/mcp-remote", "--transport", "sse-only", "U", "1"`: "U",
		`"npx -y mcp-remote U"`:                                      "U",
		`"sh", "-c", "npx mcp-remote U"`:                             "U",
		`"sh", "-c", "npx mcp-remote U; other"`:                      "",
		`"npx", "other", "mcp-remote", "U"`:                          "",
		`"npx", "@other/mcp-remote", "U"`:                            "",
		`"npx", "mcp-remote"`:                                        "",
	} {
		entries, err := Places{}.Parse(File{Client: AnyClient}, []byte(`{"mcpServers":{"a":{"command":[`+command+`]}}}`))
		if err != nil || entries[0].URL.String() != want || entries[0].Command == nil {
			t.Errorf("%s: got %v, %v; want the address %q and the command kept", command, outline(entries), err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.path, sample.text)
	}
	places := Places{Project: "/project", Getenv: func(string) string { return "" }}
	f.Fuzz(func(t *testing.T, path, text string) {
		file := File{Path: path, Client: clientOf("/" + path)}
		entries, err := places.Parse(file, []byte(text))
		if _, ok := errors.AsType[*Problem](err); err != nil && !ok {
			t.Fatalf("%v is not a Problem", err)
		}
		// White space in front moves each entry down, and changes nothing else.
		moved, movedErr := places.Parse(file, []byte("\n"+text))
		if (err == nil) != (movedErr == nil) || len(moved) != len(entries) {
			t.Fatalf("%d entries and %v became %d and %v", len(entries), err, len(moved), movedErr)
		}
		for i, e := range entries {
			if e.Skip != nil && e.Skip.Reason == SkipShadowed {
				moved[i].Skip = e.Skip // It names a line.
			}
			if moved[i].Line--; !reflect.DeepEqual(e, moved[i]) {
				t.Fatalf("%+v became %+v", e, moved[i])
			}
			if e.Line < 1 || e.Line > 1+strings.Count(text, "\n") || !e.Remote() && e.Command == nil && e.Skip == nil {
				t.Fatalf("entry is not accounted for: %+v", e)
			}
			if public := e.Public(); len(public.Command) != len(e.Command) {
				t.Fatalf("redaction changed the number of arguments: %q", public.Command)
			}
			if _, err := NewResolver(places, file, false).ForNetwork(e.URL); err == nil && strings.Contains(e.URL.String(), "${input:x}") {
				t.Fatalf("%q was resolved", e.URL)
			}
		}
	})
}
