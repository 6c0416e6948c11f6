package packages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// words splits at spaces; "·" is a space within a word.
func words(line string) []string {
	split := strings.Fields(line)
	for i := range split {
		split[i] = strings.ReplaceAll(split[i], "·", " ")
	}
	return split
}

func TestCommandsAsPeopleWriteThem(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	for _, c := range []struct{ line, want, pinned string }{
		{"npx -y @acme/tides /data --port 1", "npm:@acme/tides [/data --port 1]", "npx -y @acme/tides@1.2.3 /data --port 1"},
		{"/opt/nvm/bin/npx --yes tides@latest", "npm:tides@latest []", "/opt/nvm/bin/npx --yes tides@1.2.3"},
		{`C:\Program·Files\nodejs\npx.cmd -y tides@^1.0`, "npm:tides@^1.0 []", `C:\Program Files\nodejs\npx.cmd -y tides@1.2.3`},
		{"cmd /c npx -y tides", "npm:tides []", "cmd /c npx -y tides@1.2.3"},
		{"cmd.exe /d /C npx·-y·tides·tides", "npm:tides [tides]", "cmd.exe /d /C npx -y tides@1.2.3 tides"},
		{"/usr/bin/env A=tides B= npx tides", "npm:tides []", "/usr/bin/env A=tides B= npx tides@1.2.3"},
		{"env A=1 sh -c env·B=2·uvx·tides", "pypi:tides []", "env A=1 sh -c env B=2 uvx tides@1.2.3"},
		{line: "./env npx tides"}, {line: "env -i npx tides"}, {line: "env ${A}=1 npx tides"}, {line: "env npx·tides"}, {line: "env A=1"},
		{"npx·-y·tides", "npm:tides []", "npx -y tides@1.2.3"},
		{"bash -lc npx·tides", "npm:tides []", "bash -lc npx tides@1.2.3"},
		{"npx -p tides -p helper@2 tides -v", "npm:tides +npm:helper@2 tides [-v]", "npx -p tides@1.2.3 -p helper@2 tides -v"},
		{"npx --package=tides -- serve", "npm:tides serve []", "npx --package=tides@1.2.3 -- serve"},
		{"npm --silent exec --yes -- tides -- x", "npm:tides [-- x]", "npm --silent exec --yes -- tides@1.2.3 -- x"},
		{"npm exec tides -- --stdio", "npm:tides [--stdio]", "npm exec tides@1.2.3 -- --stdio"},
		{"pnpm dlx tides", "npm:tides []", "pnpm dlx tides@1.2.3"},
		{"bunx --bun tides", "npm:tides []", "bunx --bun tides@1.2.3"},
		{"uvx Mcp_Server.Time --zone UTC", "pypi:mcp-server-time [--zone UTC]", "uvx mcp-server-time@1.2.3 --zone UTC"},
		{"uvx --python 3.12 --with a,b tides==1.0", "pypi:tides@1.0 +pypi:a +pypi:b python3.12 []", "uvx --python 3.12 --with a,b tides@1.2.3"},
		{"uv tool run --from tides[cli]>=1,<2 serve", "pypi:tides[cli]>=1,<2 serve []", "uv tool run --from tides[cli]==1.2.3 serve"},
		{"pipx run tides", "pypi:tides []", "pipx run tides==1.2.3"},
		{"docker run -i --rm --name tides -e KEY -e A=b -v C:/x:/data:ro tides stdio", "oci:tides [stdio] [KEY A=b] [/data]",
			"docker run -i --rm --name tides -e KEY -e A=b -v C:/x:/data:ro tides:1.2.3@" + digest + " stdio"},
		{"podman run -i --mount type=bind,src=/x,dst=/in localhost:5000/a/tides:v1", "oci:localhost:5000/a/tides:v1 [] [] [/in]",
			"podman run -i --mount type=bind,src=/x,dst=/in localhost:5000/a/tides:1.2.3@" + digest},

		{line: "npx -y github:acme/tides", want: string(Unsupported)},
		{line: "npx acme/tides", want: string(Unsupported)},
		{line: "npx tides@npm:other", want: string(Unsupported)},
		{line: "npx tides.tgz", want: string(Unsupported)},
		{line: "npx .", want: string(Unsupported)},
		{line: "npx -y", want: string(Unsupported)},
		{line: "npx --@acme:registry=http://127.0.0.1 @acme/tides", want: string(Unsupported)},
		{line: "uvx --from git+https://example.com/x tides", want: string(Unsupported)},
		{line: "npx --registry http://127.0.0.1 tides", want: string(Redirected)},
		{line: "uvx --index-url=http://127.0.0.1 tides", want: string(Redirected)},
		{line: "docker run -i --pull=never tides", want: string(Redirected)},
		{line: "node server.js"}, {line: "npm run mcp"}, {line: "uv run server.py"}, {line: "docker exec -i x y"}, {line: "cmd /c npx a & evil"}, {line: "sh -c npx·a;evil"},
	} {
		command, ok := Recognise(words(c.line))
		got := ""
		switch {
		case command.Err != nil:
			got = string(command.Err.Reason)
		case ok:
			got = command.Spec.String()
			for _, with := range command.With {
				got += " +" + with.String()
			}
			if command.Python != "" {
				got += " python" + command.Python
			}
			got = fmt.Sprint(strings.TrimSpace(got+" "+command.Program), " ", command.Args)
			if command.Spec.Ecosystem == OCI {
				got += fmt.Sprint(" ", command.Env, " ", command.Volumes)
			}
			if pinned := strings.Join(command.Pinned(words(c.line), Package{Version: "1.2.3", Digest: digest}), " "); pinned != c.pinned {
				t.Errorf("%s is pinned as %s", c.line, pinned)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.line, got, c.want)
		}
	}
}

func TestOnlyAShellThatAddsNothingIsTakenOff(t *testing.T) {
	for line, want := range map[string]string{
		"sh -c exec·node·a.js": "node a.js", "cmd /c node a.js": "node a.js",
		"sh -c cd·x·&&·node·a.js": "", "sh -c A=1·node·a.js": "", "sh -c ·": "", "cmd /d /c": "", "cmd /c node http://a&b": "",
	} {
		if got, _ := Unwrap(words(line)); !slices.Equal(got, words(cmp.Or(want, line))) {
			t.Errorf("%s: got %q", line, got)
		}
	}
}

func TestATreeCannotCarryOptionsOrPaths(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	npm := Tree{Package: Package{Ecosystem: NPM, Name: "a", Version: "1.0.0", Digest: "sha512-AAAA"}}
	pypi := Tree{Package: Package{Ecosystem: PyPI, Name: "a", Version: "1.0", Digest: digest}, Python: "3.10"}
	for _, c := range []struct {
		tree  Tree
		with  Dependency
		valid bool
	}{
		{npm, Dependency{Name: "@s/b", Version: "1.0.0", Digest: "sha1-AAAA", Path: "a/node_modules/@s/b"}, true},
		{npm, Dependency{Name: "b", Version: "1.0.0", Digest: "sha1-AAAA", Path: "../b"}, false},
		{npm, Dependency{Name: "b", Version: "git+ssh://x", Digest: "sha1-AAAA"}, false},
		{npm, Dependency{Name: "b", Version: "1.0.0"}, false},
		{pypi, Dependency{Name: "b", Version: "1.0", Digest: digest, Marker: "sys_platform == 'win32'"}, true},
		{pypi, Dependency{Name: "b", Version: "1.0", Digest: digest, Marker: "\n-e ."}, false},
		{pypi, Dependency{Name: "b", Version: "1.0", Digest: digest, Files: []string{digest, digest}}, false},
		{pypi, Dependency{Name: "--index-url", Version: "1.0", Digest: digest}, false},
	} {
		c.tree.Dependencies = []Dependency{c.with}
		if err := c.tree.Validate(); (err == nil) != c.valid {
			t.Errorf("%+v: %v", c.with, err)
		}
	}
}

func TestAFailureDoesNotNameTheRegistry(t *testing.T) {
	err := npmFailure(&toolError{stdout: `{"error":{"code":"ENOTFOUND","summary":"request to https://npm.corp.invalid/a failed, reason: getaddrinfo ENOTFOUND npm.corp.invalid"}}`})
	if ReasonOf(err) != RegistryUnavailable || strings.Contains(err.Error(), "corp") || !strings.Contains(err.Error(), "ENOTFOUND") {
		t.Errorf("got %v (%s)", err, ReasonOf(err))
	}
}

func TestARunnerIsGivenTheUsersRegistryAndNoLogin(t *testing.T) {
	t.Setenv("UV_INDEX", "own=http://me:secret@127.0.0.1/a http://secret@127.0.0.1/b")
	t.Setenv("UV_INDEX_OWN_PASSWORD", "secret")
	env := Command{Spec: Spec{Ecosystem: PyPI}}.RegistryEnv()
	if !slices.Contains(env, "UV_INDEX=own=http://127.0.0.1/a http://127.0.0.1/b") || strings.Contains(fmt.Sprint(env), "secret") {
		t.Errorf("got %q", env)
	}
}

func FuzzRecognise(f *testing.F) {
	for _, line := range []string{"npx -y a@1", "uvx --from a[b]>=1 c", "docker run -v a:/b c@sha256:00", "cmd /c npm exec -- a"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if c, ok := Recognise(words(line)); ok && c.Err == nil {
			if again, err := Parse(c.Spec.String()); err != nil || again != c.Spec {
				t.Errorf("%+v is read back as %+v, %v", c.Spec, again, err)
			}
			c.Pinned(words(line), Package{Version: "1.0.0"})
		}
	})
}
