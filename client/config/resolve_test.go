package config

import (
	"slices"
	"strings"
	"testing"
)

func TestReferencesAreResolvedOnlyWithConsent(t *testing.T) {
	const refused = "!"
	places := testPlaces(t, map[string]string{"SET": "value"})
	write(t, places.Project, "key", "from-file\n")
	for _, c := range []struct {
		client              Client
		text, without, with string
	}{
		{ClaudeCode, "a${SET}b", refused, "avalueb"},
		{ClaudeCode, "${SET:-else}", refused, "value"},
		{ClaudeCode, "${UNSET:-}x", "x", "x"},
		{ClaudeCode, "${UNSET}", refused, refused},
		{ClaudeCode, "Bearer $SET", refused, refused},
		{ClaudeCode, "pa$SET/$filter", "pa$SET/$filter", "pa$SET/$filter"},
		{Gemini, "$SET", refused, "value"},
		{Cursor, "${env:SET}", refused, "value"},
		{Cursor, "${SET}", refused, refused},
		{Cursor, "${userHome}", refused, places.Home},
		{VSCode, "${input:SET}", refused, refused},
		{Windsurf, "${file:key}", refused, "from-file"},
		{OpenCode, "{env:SET}{file:./key}", refused, "valuefrom-file"},
		{OpenCode, "{file:missing}", refused, refused},
		{Codex, "${SET}", refused, refused},
	} {
		for consent, want := range map[bool]string{false: c.without, true: c.with} {
			got, err := NewResolver(places, File{}, consent).ForNetwork(c.client.dialect().parse(c.text))
			if err != nil {
				got = refused
			}
			if got != want {
				t.Errorf("%s %q, consent %v: got %q (%v), want %q", c.client, c.text, consent, got, err, want)
			}
		}
	}
}

func TestCommandsKeepWhatIsMeantForTheShell(t *testing.T) {
	places := testPlaces(t, nil)
	got, err := NewResolver(places, File{}, false).ForCommand(Cursor.dialect().parse("cd ${workspaceFolder}; echo $HOME ${X}"))
	if want := "cd " + places.Project + "; echo $HOME ${X}"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestEnvFile(t *testing.T) {
	places := testPlaces(t, nil)
	write(t, places.Project, ".env", "# c=d\r\nexport A=\"a # b\"\r\nB=b # note\r\n")
	for consent, want := range map[bool][]string{false: nil, true: {"A=a # b", "B=b"}} {
		if got, err := NewResolver(places, File{}, consent).EnvFile(plain(".env")); !slices.Equal(got, want) || err != nil {
			t.Errorf("consent %v: got %q, %v", consent, got, err)
		}
	}
}

func TestPublicShowsNamesAndNoValues(t *testing.T) {
	for entry, want := range map[string]string{
		`"url": "https://u:Winter2026@k3x9q2w7e5r1.test:8443/s/Winter2026/mcp?k=winter"`: "https://[redacted]@k3x9q2w7e5r1.test:8443/s/[redacted]/mcp?[redacted]",
		`"url": "${BASE:-https://a.test/Winter2026}/mcp/${T:-a/winter/b}"`:               "${BASE:-https://a.test/[redacted]}/mcp/[redacted] BASE T",
		`"url": "${BASE:-winter}"`:        "${BASE} BASE",
		`"url": "https://${HOST}/winter"`: "https://[redacted] HOST",
		`"url": "winter"`:                 "[redacted]",
		`"url": "https://a.test", "bearer_token_env_var": "Winter2026"`:          "https://a.test [redacted]",
		`"command": "npx", "args": ["-y", "@acme/disk@1.2.0", "winter"]`:         "npx @acme/disk@1.2.0",
		`"command": "cmd", "args": ["/c", "uvx", "disk==1.2"]`:                   "cmd disk==1.2",
		`"command": "npx", "args": ["--token", "winter", "disk"]`:                "npx",
		`"command": "npx", "args": ["https://me:winter@a.test/disk.tgz"]`:        "npx",
		`"command": "npx -y disk --password winter"`:                             "npx disk",
		`"command": "C:\\Program Files\\nodejs\\npx.cmd", "args": ["disk"]`:      "npx.cmd disk",
		`"command": "KEY=a/winter disk"`:                                         "[redacted]",
		`"command": "${BIN:-winter} winter"`:                                     "${BIN} BIN",
		`"command": "${workspaceFolder}/bin/disk", "envFile": "Winter2026/.env"`: "${workspaceFolder}/bin/disk file:[redacted]/.env",
	} {
		entries, err := Places{}.Parse(File{Client: AnyClient}, []byte(`{"mcpServers": {"a": {`+entry+`}}}`))
		if err != nil {
			t.Fatal(err)
		}
		p := entries[0].Public()
		if got := strings.Join(strings.Fields(strings.Join(append([]string{p.URL, p.Program, p.Package}, p.Reads...), " ")), " "); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func TestOnlyLookoutsExactEntryIsItsOwn(t *testing.T) {
	const stdio, remote = `"command": "lookout", "args": ["serve", "--stdio"]`, `"type": "http", "url": "` + LookoutURL + `"`
	for entry, want := range map[string]bool{
		stdio: true, remote: true, `"command": ["lookout", "serve", "--stdio"]`: true,
		stdio + `, "env": {"PATH": "."}`: false, stdio + `, "cwd": "x"`: false, stdio + "," + remote: false,
		remote + `, "headersHelper": "x"`: false, remote + `, "serverUrl": "https://a.test"`: false,
		`"command": "./lookout", "args": ["serve", "--stdio"]`: false, `"command": "lookout", "args": ["serve", "--stdio", "--db=x"]`: false,
		`"url": "` + LookoutURL + `/"`: false,
	} {
		entries, err := Places{}.Parse(File{Client: ClaudeCode}, []byte(`{"mcpServers": {"lookout": {`+entry+`}}}`))
		if err != nil || entries[0].IsLookout() != want {
			t.Errorf("%s: want %v; %v", entry, want, err)
		}
	}
}
