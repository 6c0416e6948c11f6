package main

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/mcplookout/lookout/internal/testbed"
)

const soundConfig = `
listen: 127.0.0.1:9000
private: true
workers: 8
host-gap: 0
allow-net: [10.0.0.0/8, 192.168.0.0/16]
x-corp: &corp
  headers:
    Authorization: Bearer ${TOKEN}
    X-Tenant: acme
servers:
  - name: tides
    url: https://tides.example/mcp
    <<: *corp
  - {name: corp/wiki, url: "https://wiki.example/${file:key}/mcp", login: true, interval: 30m, public: false}
`

func readConfig(text string, typed ...string) (*serveCommand, error) {
	a := &app{stdout: io.Discard, stderr: io.Discard}
	_, cmd := newServe(a)
	testbed.Check(cmd.ParseFlags(typed))
	f, err := (&configured{typed: cmd, path: "lookout.yaml"}).next(a, []byte(text))
	if err != nil {
		return nil, err
	}
	c, _, err := f.command(a)
	return c, err
}

func TestAConfigFileSetsTheFlagsThatWereNotTyped(t *testing.T) {
	c := testbed.Must(readConfig(soundConfig, "--workers", "3"))
	if c.probing.workers != 3 || c.web.address != "127.0.0.1:9000" || !c.web.server.Private || len(c.probing.allowNet) != 2 {
		t.Errorf("flags: %+v %+v", c.probing, c.web)
	}
	if s := c.configured.Servers; len(s) != 2 || s[0].Name != "config/tides" || len(s[0].Headers) != 2 || !*s[1].Login {
		t.Errorf("servers: %+v", s)
	}
}

func TestTheSchemaTakesWhatServeTakes(t *testing.T) {
	var schema jsonschema.Schema
	testbed.Check(json.Unmarshal(configSchema(newServeCommand(&app{}).Flags()), &schema))
	resolved := testbed.Must(schema.Resolve(nil))
	for text, sound := range map[string]bool{soundConfig: true, "servers:": true, "lisen: x": false, "workers: many": false, "stdio: true": false,
		"servers: [{name: a}]": false, "servers: [{name: a, url: 'https://a.example', header: x}]": false} {
		var value any
		testbed.Check(yaml.Unmarshal([]byte(text), &value))
		_, readErr := readConfig(text)
		if err := resolved.Validate(value); (err == nil) != sound || (readErr == nil) != sound {
			t.Errorf("%q: the schema says %v, and serve %v", text, err, readErr)
		}
	}
}

func TestAMistakeInAConfigFileIsNamedWithItsLine(t *testing.T) {
	const server = "servers:\n  - name: a\n    url: https://a.example/mcp\n"
	for text, want := range map[string]string{
		"# nothing":                              "line 1: the file is empty",
		"private: true\nservers:\n\t- a":         "line 3: it is not valid YAML",
		"private: true\nprivate: false":          `line 2: "private" is given twice`,
		"private: true\n---\nprivate: true":      "line 2: a second document",
		"\nworkers: 0":                           "line 2: --workers must be",
		"\nrole: boss":                           "line 2: there is no role",
		"\nwebhook: ${NO_SUCH_VARIABLE}":         "line 2: the variable NO_SUCH_VARIABLE is not set",
		server + "    interval: 1d":              "line 4: interval takes",
		server + "    login: maybe":              "line 4: login takes true or false",
		server + "    env: {KEY: sesame}":        "line 4: env takes a list",
		server + "  - {name: A, url: 'x'}":       "line 4: the server on line 2 has the same name",
		server + "    headers: {Cookie: sesame}": "line 2: the Cookie header seems to hold a secret",
	} {
		if _, err := readConfig(text); err == nil || !strings.Contains(err.Error(), "lookout.yaml, "+want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
