package registry

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/store"
)

func TestAddress(t *testing.T) {
	for flag, want := range map[string]string{
		"official":                           "https://" + officialHost + "/v0.1/servers",
		"http://127.0.0.1:1":                 "http://127.0.0.1:1/v0.1/servers",
		"http://127.0.0.1:1/mirror/":         "http://127.0.0.1:1/mirror/v0.1/servers",
		"http://127.0.0.1:1/v0":              "http://127.0.0.1:1/v0/servers",
		"http://127.0.0.1:1/v0.1/servers/":   "http://127.0.0.1:1/v0.1/servers",
		"http://127.0.0.1:1/all.json":        "http://127.0.0.1:1/all.json",
		"http://127.0.0.1:1/?search=io.acme": "http://127.0.0.1:1/v0.1/servers?search=io.acme",
	} {
		if got, err := Address(flag); err != nil || got.String() != want {
			t.Errorf("Address(%q) = %v, %v", flag, got, err)
		}
	}
	if _, err := Address("offical"); err == nil || !strings.Contains(err.Error(), "official or") { //nolint:misspell // the typo is the case
		t.Errorf("a typo gave %v", err)
	}
}

func TestEveryShapeReadsAlike(t *testing.T) {
	const (
		common = `"name":"org.example/tides","description":"Tides","version":"1","repository":{"url":"https://example.org/r"},
			"remotes":[{"type":"sse","url":"https://example.org/sse"}]`
		camel = common + `,"websiteUrl":"w","packages":[{"registryType":"npm","identifier":"tides","version":"1"}]`
		snake = common + `,"website_url":"w","packages":[{"registry_type":"npm","identifier":"tides","version":"1"}]`
		meta  = `"_meta":{"` + officialMeta + `":`
	)
	want := Page{Next: "c", Records: []Record{{Name: "org.example/tides", Status: store.Deprecated, Latest: true, Details: store.Details{
		Description: "Tides", Version: "1", WebsiteURL: "w", Repository: &store.Repository{URL: "https://example.org/r"},
		Remotes:     []store.Remote{{Type: "sse", URL: "https://example.org/sse"}},
		Packages:    []store.Package{{Registry: "npm", Identifier: "tides", Version: "1"}},
		PublishedAt: time.Date(2025, 9, 1, 0, 0, 0, 0, time.UTC),
	}}}}
	for name, body := range map[string]string{
		"envelope": `{"metadata":{"nextCursor":"c"},"servers":[{"server":{` + camel + `,` + meta + `{"status":"deleted"}}},` +
			meta + `{"status":"deprecated","isLatest":true,"publishedAt":"2025-09-01T02:00:00+02:00"}}}]}`,
		"flat": "\ufeff" + `{"metadata":{"nextCursor":"c"},"servers":[{` + camel + `,"status":"deprecated",` +
			meta + `{"isLatest":true,"publishedAt":"2025-09-01T00:00:00Z","updatedAt":"0001-01-01T00:00:00Z"}}}]}`,
		"snake case": `{"metadata":{"next_cursor":"c"},"servers":[{` + snake + `,"status":"deprecated",` +
			meta + `{"is_latest":true,"published_at":"2025-09-01T00:00:00Z"}}}]}`,
	} {
		got, _ := readPage([]byte(body))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestDefects(t *testing.T) {
	for record, want := range map[string]Defect{
		`{"name":"a.b/c","repository":{},"remotes":null,"title":null}`: "",
		`null`: Unreadable,
		`{"name":"a.b/c","x":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + `}`: Unreadable,
		`{"server":{"name":7}}`:                         BadName,
		`{"name":"tides"}`:                              BadName,
		`{"name":"a.b//d"}`:                             BadName,
		`{"name":"a.b/.."}`:                             BadName,
		`{"name":"a.b/c\u0000d"}`:                       BadName,
		`{"name":"Lookout/self"}`:                       BadName,
		`{"name":"a/` + strings.Repeat("b", 200) + `"}`: BadName,
		`{"name":"a.b/c","remotes":"x"}`:                BadField,
		`{"name":"a.b/c","remotes":["x"]}`:              BadField,
		`{"name":"a.b/c","version":1}`:                  BadField,
		`{"name":"a.b/c","status":"gone"}`:              UnknownStatus,
	} {
		page, _ := readPage([]byte(`[` + record + `,{"name":"a.b/next"}]`))
		if len(page.Records) != 2 || page.Records[0].Defect != want || page.Records[1].Defect != "" {
			t.Errorf("%.60s gave %+v, want %q", record, page.Records, want)
		}
	}
	for _, body := range []string{``, `<html>`, `{}`, `{"error":"down"}`, `{"servers":{}}`, `{"servers":[{"name":"a.b/c"}`} {
		if _, err := readPage([]byte(body)); err == nil {
			t.Errorf("%q was taken for a page", body)
		}
	}
}
