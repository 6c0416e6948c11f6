package config

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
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

// fixture returns what a client makes of its files, and the files. Those of the user start with "~/".
func fixture(t testing.TB, client Client) *txtar.Archive {
	archive, err := txtar.ParseFile(filepath.Join("testdata", string(client)+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func known() []rules {
	return slices.DeleteFunc(slices.Clone(clients()), func(r rules) bool { return r.client == AnyClient })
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
		if strings.HasPrefix(text, "---") {
			return text
		} else if !strings.HasPrefix(text, "{") {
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
		"commas":   strings.NewReplacer(`"}}`, `",}}`, `"],`, `",],`).Replace,
	}
	for _, r := range known() {
		archive, parts := fixture(t, r.client), map[string][]Parts{}
		for name, form := range forms {
			places := testPlaces(t, nil)
			for _, file := range archive.Files {
				dir, path := places.Project, file.Name
				if own, ok := strings.CutPrefix(path, "~/"); ok {
					dir, path = places.Home, own
				}
				write(t, dir, path, form(string(file.Data)))
			}
			files, problems := places.ProjectFiles(t.Context(), everything)
			var entries []Entry
			for _, file := range append(files, places.UserFiles()...) {
				found, err := places.Read(file)
				if entries = append(entries, found...); err != nil || file.Client != r.client {
					t.Errorf("%s, %s: %s is read for %s: %v", r.client, name, file.Name, file.Client, err)
				}
			}
			entries = Merge(entries)
			var got strings.Builder
			for i, line := range outline(entries) {
				got.WriteString(entries[i].File.Name + ":" + line + "\n")
				parts[name] = append(parts[name], entries[i].Parts())
			}
			if diff := cmp.Diff(string(archive.Comment), got.String()); diff != "" || problems != nil {
				t.Errorf("%s, %s: %v %s", r.client, name, problems, diff)
			}
		}
		for name := range forms {
			if diff := cmp.Diff(parts["clean"], parts[name]); diff != "" {
				t.Errorf("%s, %s changes what is pinned: %s", r.client, name, diff)
			}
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
		{"a.toml", "a = 1hunter2", "a.toml:1: "},
		{"a.yaml", "a: 1\nb: *hunter2", "not valid YAML"},
		{"a.yaml", "a: 1\n\nb: c: hunter2", "a.yaml:3: it is not valid YAML"},
		{"a.yaml", "a: &a [*a]", "nested more than"},
		{"a.yaml", "a: &a [" + strings.Repeat("0,", 1000) + "]\nb: [" + strings.Repeat("*a,", 1000) + "]", "more than 100000 values"},
		{"a.yaml", strings.Repeat("\n", maxYAMLSize+1), "limit of 256 KiB"},
		{"a.md", "---\nmcpServers: [hunter2\n---\n", "not valid YAML"},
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
		`"npx", "mcp-remote", "--header-file", "h.txt", "U"`:         "U",
		`"npx", "mcp-remote", "--debug", "U"`:                        "U",
		`"npx", "mcp-remote", "--later", "x", "--so=y", "U"`:         "U",
		`"env", "A=/mcp-remote", "npx", "mcp-remote", "U"`:           "U",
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
	for _, r := range known() {
		for _, file := range fixture(f, r.client).Files {
			f.Add(file.Name, string(file.Data))
		}
	}
	places := Places{Project: "/project", Getenv: func(string) string { return "" }}
	f.Fuzz(func(t *testing.T, path, text string) {
		file := places.File("/project/" + path)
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
			if e.Parts() != moved[i].Parts() {
				t.Fatalf("%+v became %+v", e.Parts(), moved[i].Parts())
			}
			moved[i].written = e.written
			if moved[i].Line--; !reflect.DeepEqual(e, moved[i]) && moved[i].Line > 0 {
				t.Fatalf("%+v became %+v", e, moved[i])
			}
			if e.Line < 1 || e.Line > 1+strings.Count(text, "\n") || !e.Remote() && e.Command == nil && e.Skip == nil {
				t.Fatalf("entry is not accounted for: %+v", e)
			}
			if public := e.Public(); (public.URL != "") != e.Remote() {
				t.Fatalf("%q is shown as %q", e.URL, public.URL)
			}
			if _, err := NewResolver(places, file, false).ForNetwork(e.URL); err == nil && strings.Contains(e.URL.String(), "${input:x}") {
				t.Fatalf("%q was resolved", e.URL)
			}
		}
	})
}
