package lock

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/testbed"
	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
)

type object = map[string]any

// homes gives, for a config, its text with one entry. JSON is YAML too.
var homes = map[string]func(entry object) []byte{
	".mcp.json":             func(e object) []byte { return testbed.Must(json.Marshal(object{"mcpServers": object{"a": e}})) },
	".gemini/settings.json": func(e object) []byte { return testbed.Must(json.Marshal(object{"mcpServers": object{"a": e}})) },
	".vscode/mcp.json":      func(e object) []byte { return testbed.Must(json.Marshal(object{"servers": object{"a": e}})) },
	"opencode.json":         func(e object) []byte { return testbed.Must(json.Marshal(object{"mcp": object{"a": e}})) },
	".codex/config.toml":    func(e object) []byte { return testbed.Must(toml.Marshal(object{"mcp_servers": object{"a": e}})) },
	".claude/agents/a.md": func(e object) []byte {
		return fmt.Appendf(nil, "---\nmcpServers:\n  - a: %s\n---\n", testbed.Must(json.Marshal(e)))
	},
}

// No text of these is a URL, so nothing is contacted.
func values(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.SampledFrom([]any{"", " ", "1", 1, 2, 1.5, true, false, "true", "a", "A", "a b", "${A}", "${A:-b}", "é", "e\u0301", `a","b`}),
		rapid.StringMatching(`[a-z=,"\\ ]{1,4}`).AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.Map(rapid.SliceOfN(values(depth-1), 0, 3), func(v []any) any { return append([]any{}, v...) }), objects(depth-1).AsAny())
	}
	return rapid.OneOf(kinds...)
}

var entryKeys = rapid.SampledFrom([]string{"type", "url", "httpUrl", "serverUrl", "command", "args", "cwd", "env", "environment", "headers",
	"headersHelper", "envFile", "enabled", "disabled", "oauth", "trust", "later", "a", "A"})

func objects(depth int) *rapid.Generator[object] { return rapid.MapOfN(entryKeys, values(depth), 0, 4) }

// edit returns a copy of value with one thing in it replaced, added or removed.
func edit(t *rapid.T, value any) any {
	switch v := value.(type) {
	case object:
		edited := object{}
		maps.Copy(edited, v)
		key := entryKeys.Draw(t, "key")
		if len(v) > 0 && rapid.IntRange(0, 3).Draw(t, "an existing key") > 0 {
			key = rapid.SampledFrom(slices.Sorted(maps.Keys(v))).Draw(t, "which")
		}
		if edited[key] = edit(t, v[key]); rapid.IntRange(0, 5).Draw(t, "remove") == 5 {
			delete(edited, key)
		}
		return edited
	case []any:
		if at := rapid.IntRange(0, len(v)).Draw(t, "index"); at < len(v) {
			return slices.Replace(slices.Clone(v), at, at+1, edit(t, v[at]))
		}
	}
	return values(1).Draw(t, "value")
}

func drawEdit(t *rapid.T) (file string, entry, edited object) {
	file, entry = rapid.SampledFrom(slices.Sorted(maps.Keys(homes))).Draw(t, "file"), objects(2).Draw(t, "entry")
	if edited = edit(t, entry).(object); reflect.DeepEqual(entry, edited) {
		edited["one more"] = true
	}
	return file, entry, edited
}

// This is the next test without the digests, which are slow by design, and so it tries many more.
func TestAnyChangeToAnEntryChangesWhatIsDigested(t *testing.T) {
	places := config.Places{Project: t.TempDir()}
	rapid.Check(t, func(r *rapid.T) {
		for range 10 {
			file, entry, edited := drawEdit(r)
			parts := func(entry object) config.Parts {
				entries, err := places.Parse(places.File(filepath.Join(places.Project, file)), homes[file](entry))
				if err != nil {
					r.Fatal(err)
				}
				return partsOf(places, entries[0])
			}
			if parts(entry) == parts(edited) {
				r.Fatalf("both are %q", parts(entry))
			}
		}
	})
}

func TestAnyChangeToAnEntryFailsTheAudit(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		file, entry, edited := drawEdit(r)
		b := newBench(t, "")
		b.write(file, string(homes[file](entry)))
		if report, err := Lock(t.Context(), b.Options, Request{}); err != nil || len(report.Problems) > 0 {
			r.Fatalf("%+v, %v", report, err)
		}
		b.write(file, string(homes[file](edited)))
		report, err := Audit(t.Context(), b.Options, Policy{FailOn: []string{onConfig}})
		if err != nil || report.ExitStatus != 1 {
			r.Fatalf("%+v, %v", report, err)
		}
	})
}

// positions returns entries that have the secret wherever a value can stand, but in the clear
// places: the names of keys and variables, the program, the package and the origin.
func positions(url, self, secret string) []object {
	words := []any{secret, "-p", secret, "--token", "${TOK:-" + secret + "}", "--key=" + secret, "postgresql://app:" + secret + "#1@localhost/db",
		"app:" + secret + "@tcp(localhost:3306)/db", `{"k":"` + secret + `"}`, "/a/" + secret + "/b", "$" + secret, "${FROM_ENV}"}
	withUser := strings.Replace(url, "//", "//me:"+secret+"@", 1)
	var entries []object
	for _, address := range []string{url + "?key=${TOK:-" + secret + "}", url + "/s/" + secret + "/mcp", url + ";t=" + secret, url + "?" + secret, url + "#" + secret,
		withUser, "${U:-" + withUser + "}", "${U:-" + secret + "}", secret, "ws://" + secret + "@127.0.0.1", url + "/${FROM_ENV}", url + "/{file:" + secret + "}", url + "/ " + secret} {
		entries = append(entries, object{"url": address}, object{"command": "npx", "args": []any{"mcp-remote", address}})
	}
	for _, value := range []string{secret, "Bearer " + secret, "${TOK:-" + secret + "}", "${FROM_ENV}", secret + "\n"} {
		entries = append(entries,
			object{"url": url, "headers": object{"X-Team": value}, "http_headers": object{"X-Team": value}},
			object{"command": self, "args": []any{asServer}, "env": object{"LEVEL": value}, "environment": object{"LEVEL": value}})
	}
	for _, word := range words {
		entries = append(entries, object{"command": []any{self, asServer, word}})
	}
	for _, key := range []string{"type", "bearer_token", "bearer_token_env_var", "headersHelper", "http_headers_helper", "httpUrl", "serverUrl", "later"} {
		entries = append(entries, object{"url": url, key: secret}, object{"url": url, key: object{"inner": []any{secret}}})
	}
	for _, key := range []string{"cwd", "envFile", "args", "cmd"} {
		entries = append(entries, object{"command": "no-such-program", key: secret})
	}
	return append(entries, object{"command": "npx", "args": words, "env_vars": []any{secret}, "cwd": secret}, object{"url": url, "env_http_headers": object{"K": secret}},
		object{"command": "no-such-program --key '" + secret + "'"}, object{"command": "./no/such --key '" + secret + "'"}, object{"command": "KEY=" + secret + " run"}, object{"command": "${FROM_ENV}"})
}

func TestASecretInAnyPositionIsInNoLockOrReport(t *testing.T) {
	t.Parallel()
	self := testbed.Must(os.Executable())
	// The server repeats all that it is sent, and changes, so that reports quote it.
	server := testbed.NewServer(t)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		_, password, _ := r.HTTP.BasicAuth()
		server.SetInstructions(fmt.Sprint(server.RequestCount(), " ", r.HTTP.URL, " ", r.HTTP.Header.Get("X-Team"), " ", password))
		server.Serve(w, r)
		return true
	})
	files := slices.Sorted(maps.Keys(homes))
	secrets := rapid.OneOf(rapid.Just("Winter2026"), rapid.StringMatching(`[a-z][A-Z][0-9][a-zA-Z0-9]{5,13}`), rapid.StringMatching(`[a-z]{15,16}`))
	try := func(t *testing.T, i int) {
		secret, file := secrets.Example(i), files[i%len(files)]
		entry := positions(server.URL, self, secret)[i]
		if strings.ToLower(secret) == secret && strings.Contains(fmt.Sprint(entry), "npx") {
			secret = "Winter2026" // In lower case it could be the package.
			entry = positions(server.URL, self, secret)[i]
		}
		b := newBench(t, "")
		b.env["FROM_ENV"], b.RunCommands, b.UseCredentials = secret, entry["command"] != "npx", true
		b.write(file, string(homes[file](entry)))
		var said []any
		run := func(report *Report, err error) { said = append(said, report, fmt.Sprint(err)) }
		run(Lock(t.Context(), b.Options, Request{}))
		run(Audit(t.Context(), b.Options, Policy{}))
		b.write(file, string(homes[file](object{"note": "gone"})))
		run(Audit(t.Context(), b.Options, Policy{}))
		if text := string(testbed.Must(json.Marshal(said))) + b.lockText(); strings.Contains(text, secret) {
			t.Errorf("%s in %s leaks:\n%s", entry, file, text)
		}
	}
	for i := range positions("", "", "") {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			if i%13 != 0 {
				testbed.Slow(t)
			}
			try(t, i)
		})
	}
}
