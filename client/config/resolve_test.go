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
		{ClaudeCode, "${SET:-else}", "else", "value"},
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

func TestPublicHidesSecretsAndNothingElse(t *testing.T) {
	const key = "Zq8xW2kLm9Rt4Vb7Nc1Y"
	for _, c := range [][]string{
		{"https://u:SECRET@a.test/mcp?k=SECRET&read_only=true&t=${T}"},
		{"https://SECRET@a.test/"},
		{"postgres://app:SECRET@db/x"},
		{"--api-key", "SECRET"},
		{"--token=SECRET"},
		{"-e", "GITHUB_PAT=SECRET"},
		{"--header", "X-Tenant: SECRET"},
		{"--header", "Authorization:Bearer SECRET"},
		{`{"apiKey":"SECRET","region":"eu"}`},
		{`{\"client_secret\": \"SECRET\"}`},
		{"sh", "-c", "TOKEN=SECRET run --password 'SECRET' --port 1"},
		{"${API_KEY:-SECRET}", "${DB:-mysql://a:SECRET@db}"},
		{"Server=db;Password=SECRET;User=a"},
		{"https://a.test/s/KEY/mcp", "KEY"},
		{"--token", "${TOKEN}", "--header", "Authorization: Bearer ${env:T}", "TOKEN=$(pass show x)"},
		{"--no-auth", "pkg", "--key-file", "a.pem", "@modelcontextprotocol/server-sequential-thinking@2025.11.25"},
		{"ghcr.io/acme/auth:1.2", "img@sha256:9f86d081884c7d659a2feaa0c55ad015", "git+ssh://git@a.test/r#9f86d081884c7d659a2feaa0"},
		{"awslabs.s3-tables-mcp-server-v2", "MyCompanyInternalToolServer", "context7-k8s-log4j-mcp"},
	} {
		var entry Entry
		var want []string
		for _, word := range c {
			fill := func(secret, key string) string {
				return strings.NewReplacer("SECRET", secret, "/KEY/", "/"+key+"/").Replace(word)
			}
			written, shown := fill("hunter2", key), fill(Redacted, Redacted)
			if word == "KEY" {
				written, shown = key, Redacted
			}
			entry.Command, want = append(entry.Command, plain(written)), append(want, shown)
		}
		if got := entry.Public().Command; !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
	uuid := Entry{URL: plain("${BASE}/3f2b8c1e-9a4d-4e7b-b5c6-1d2e3f4a5b6c?x=y#z")}.Public()
	if uuid.URL != "${BASE}/[redacted]?x=[redacted]" || len(uuid.Secrets) != 1 {
		t.Errorf("got %+v", uuid)
	}
}

func TestAGeneratedHostNameIsNoSecret(t *testing.T) {
	const host, key = "k3x9q2w7e5r1t8y4u6i0o2p5a7s9d1f3.functions.test", "Zq8xW2kLm9Rt4Vb7Nc1Y"
	for _, form := range []string{"https://HOST/mcp", "https://KEY@HOST:8443/KEY?k=KEY", "https://u:KEY@HOST", "${URL:-https://HOST/KEY}"} {
		fill := func(key string) string { return strings.NewReplacer("HOST", host, "KEY", key).Replace(form) }
		written := ClaudeCode.dialect().parse(fill(key))
		if got := (Entry{URL: written, Command: []Template{written}}).Public(); got.URL != fill(Redacted) || got.Command[0] != fill(Redacted) {
			t.Errorf("got %+v, want %s", got, fill(Redacted))
		}
	}
}
