package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/file"
)

func options(t *testing.T) Options {
	t.Helper()
	return Options{Places: config.Places{Project: t.TempDir(), Home: t.TempDir(), OS: "linux", Getenv: func(string) string { return "" }}}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheInstructionIsTheSameInItsThreePlaces(t *testing.T) {
	for path, header := range map[string]string{
		"plugins/lookout-preflight/skills/lookout-preflight/SKILL.md": skillHeader,
		".cursor/rules/lookout-preflight.mdc":                         ruleHeader,
		"AGENTS.md":                                                   "",
	} {
		if want, _ := withInstruction(header)(""); read(t, "..", "..", path) != want {
			t.Errorf("%s differs from instruction.md; it should be:\n%s", path, want)
		}
	}
}

func TestEachSnippetIsReadBackByItsClient(t *testing.T) {
	const url = "https://lookout.test/mcp"
	places, plugin := options(t).Places, read(t, "..", "..", "plugins/lookout-preflight/.claude-plugin/plugin.json")
	clients := map[config.Client]bool{}
	for _, snippet := range Snippets(url) {
		file := places.File(snippet.File)
		clients[file.Client] = true
		entries, err := places.Parse(file, []byte(snippet.Config))
		if err != nil || len(entries) != 1 || entries[0].URL.String() != url || entries[0].Skip != nil {
			t.Errorf("%s: got %+v, %v", snippet.Title, entries, err)
		}
	}
	if len(clients) != 10 {
		t.Errorf("snippets cover %v", clients)
	}
	if !strings.Contains(plugin, quote(DefaultURL)) {
		t.Error("the plugin has another default address")
	}
}

func TestEncodingAndModeAreKept(t *testing.T) {
	for _, mark := range []string{"", "\ufeff", "\xff\xfe", "\xfe\xff"} {
		o := options(t)
		path := filepath.Join(o.Places.Project, ".mcp.json")
		must(t, os.WriteFile(path, file.EncodeLike([]byte(mark), []byte("{\r\n  // café\r\n}\r\n")), 0o600))
		before, err := os.Stat(path)
		must(t, err)
		_, err = Run("claude-code", o)
		must(t, err)
		data := read(t, path)
		text, err := file.Decode([]byte(data))
		must(t, err)
		after, err := os.Stat(path)
		must(t, err)
		if !strings.HasPrefix(data, mark) || !strings.HasPrefix(string(text), "{\r\n  // café\r\n  \"mcpServers\": {\r\n") || after.Mode() != before.Mode() {
			t.Errorf("mark %q: got %q, mode %v", mark, data, after.Mode())
		}
	}
}

func TestLinksAreFollowedOnlyInsideTheProject(t *testing.T) {
	o := options(t)
	must(t, os.WriteFile(filepath.Join(o.Places.Project, "CLAUDE.md"), []byte("# Ours"), 0o644))
	if err := os.Symlink("CLAUDE.md", filepath.Join(o.Places.Project, "AGENTS.md")); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	_, err := Run("agents-md", o)
	must(t, err)
	if got := read(t, o.Places.Project, "CLAUDE.md"); !strings.HasPrefix(got, "# Ours\n\n"+sectionStart) {
		t.Errorf("got %q", got)
	}

	must(t, os.Symlink(o.Places.Home, filepath.Join(o.Places.Project, ".cursor")))
	if _, err := Run("cursor", o); err == nil || !strings.Contains(err.Error(), "out of the project") {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(o.Places.Home); len(left) > 0 {
		t.Errorf("wrote %v outside the project", left)
	}
}

func TestUserFilesAreFoundAgain(t *testing.T) {
	o := options(t)
	o.User = true
	for _, client := range []string{"claude-code", "cursor", "vscode", "codex"} {
		_, err := Run(client, o)
		must(t, err)
	}
	files := o.Places.UserFiles()
	for _, file := range files {
		if entries, err := o.Places.Read(file); err != nil || len(entries) != 1 || entries[0].URL.String() != DefaultURL {
			t.Errorf("%s: got %+v, %v", file.Name, entries, err)
		}
	}
	if left, _ := os.ReadDir(o.Places.Project); len(files) != 4 || len(left) > 0 {
		t.Errorf("user files %v, project files %v", files, left)
	}
}

func TestAProjectsEntryIsNotTheUsers(t *testing.T) {
	for _, url := range []string{"", "https://lookout.test/mcp"} {
		o := options(t)
		o.User, o.URL = true, url
		local := `{"projects": {` + quote(o.Places.Project) + `: {"mcpServers": {"lookout": {"type":"http","url":"http://127.0.0.1:1/mcp"}}}}`
		must(t, os.WriteFile(o.Places.ClaudeConfig(), []byte(local+"}"), 0o600))
		_, err := Run("claude-code", o)
		must(t, err)
		added, kept := strings.CutPrefix(read(t, o.Places.ClaudeConfig()), local)
		if !kept || !strings.Contains(added, `"type": "http"`) || !strings.Contains(added, o.address()) {
			t.Errorf("--url %q: got %s", url, added)
		}
	}
}

func TestCredentialsNeverFollowTheAddressToAnotherOrigin(t *testing.T) {
	const inJSON, inTOML = `{"mcpServers": {"lookout": {"type": "http", "url": "https://a.test/mcp", %s}}}`, "[mcp_servers.lookout]\nurl = \"https://a.test/mcp\"\n%s\n"
	for _, c := range []struct{ client, form, setting string }{
		{"claude-code", inJSON, `"headers": {"Authorization": "Bearer x"}`},
		{"claude-code", inJSON, `"headersHelper": "print-token"`},
		{"claude-code", inJSON, `"oauth": {"clientId": "x"}`},
		{"cursor", inJSON, `"auth": {"CLIENT_SECRET": "x"}`},
		{"codex", inTOML, `bearer_token_env_var = "TOKEN"`},
		{"codex", inTOML, `http_headers = { X-Key = "x" }`},
		{"codex", inTOML, `env_http_headers = { X-Key = "KEY" }`},
	} {
		o, text := options(t), fmt.Sprintf(c.form, c.setting)
		l, err := layoutOf(c.client, o)
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(l.config), 0o755))
		must(t, os.WriteFile(l.config, []byte(text), 0o644))
		for _, o.URL = range []string{"https://b.test/mcp", "http://a.test/mcp", "https://a.test:8443/mcp"} {
			if _, err := Run(c.client, o); !strings.Contains(fmt.Sprint(err), "would go to") || read(t, l.config) != text {
				t.Errorf("%s to %s: got %v", c.setting, o.URL, err)
			}
		}
		o.URL = "https://a.test/other"
		if _, err := Run(c.client, o); err != nil || read(t, l.config) != strings.Replace(text, "/mcp", "/other", 1) {
			t.Errorf("%s on one origin: got %v and %s", c.setting, err, read(t, l.config))
		}
	}
}

// FuzzEntry holds that an edit adds Lookout, leaves every other server as it was, and needs no repeating.
func FuzzEntry(f *testing.F) {
	f.Add(false, `{"mcpServers": {"a": {"command": "x"}, /* c */ "lookout": {"url": "http://a.test/"}}}`)
	f.Add(false, `{"servers": {"a": {"url": "http://a.test/"}}}`)
	f.Add(false, `{"a": {"url": "http://a.test/"}}`)
	f.Add(true, "[mcp_servers.a]\ncommand = 'x'\n[mcp_servers.lookout] # c\nurl = 'http://a.test/'\n")
	f.Add(true, "[mcp_servers.lookout]\ncommand = 'lookout'\nargs = ['serve']\n\n# c\n[mcp_servers.a]\nurl = 'u'\n")
	f.Add(true, "mcp_servers = { a = { url = 'u' }, lookout = { url = 'u' } }")
	o := Options{URL: "https://lookout.test/mcp"}
	f.Fuzz(func(t *testing.T, toml bool, text string) {
		file := o.Places.File(map[bool]string{false: ".mcp.json", true: "config.toml"}[toml])
		others := func(text string) (list []string) {
			entries, err := o.Places.Parse(file, []byte(text))
			must(t, err)
			for _, e := range entries {
				if e.Name != ServerName {
					list = append(list, fmt.Sprint(e.Name, e.URL, e.Headers, e.Command, e.Env))
				}
			}
			return list
		}
		once, err := withEntry(file, o)(text)
		if err != nil {
			return
		}
		twice, err := withEntry(file, o)(once)
		if err != nil || twice != once || !slices.Equal(others(text), others(once)) {
			t.Errorf("%q became %q, and then %q, %v", text, once, twice, err)
		}
	})
}
