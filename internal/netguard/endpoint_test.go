package netguard

import (
	"strings"
	"testing"
)

func TestParseNormalises(t *testing.T) {
	for raw, want := range map[string]string{
		"\t HTTPS://Tides.Example:443/MCP/#top\r\n": "https://tides.example/MCP/",
		"http://tides.example?":                     "http://tides.example/",
		"http://tides.example:0443/a%2Fb?x=1&y":     "http://tides.example:443/a%2Fb?x=1&y",
		"https://bücher.example/é":                  "https://xn--bcher-kva.example/%C3%A9",
		"http://[0:0::1]:80/":                       "http://[::1]/",
		"http://my_service:/mcp":                    "http://my_service/mcp",
	} {
		u, err := ParseURL(raw)
		if err != nil || u.String() != want {
			t.Fatalf("%q: got %v, %v, want %s", raw, u, err, want)
		}
		if again, err := ParseURL(want); err != nil || again.String() != want {
			t.Errorf("%s changes when parsed again: %v, %v", want, again, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for raw, want := range map[string]string{
		"":                                   "empty",
		"tides.example/mcp":                  "must start with",
		"wss://tides.example":                "must start with",
		"https:///mcp":                       "no host",
		"https://{tenant}.example":           "placeholder",
		"https://tides.example/a b":          "space",
		"https://tides\u200b.example":        "invisible",
		"https://tides.example:70000":        "port",
		"https://me:hunter2@tides.example:x": "malformed",
		"https://tides..example":             "valid name",
		"http://2130706433/":                 "valid name",
		"http://0x7f.1/":                     "valid name",
		"https://tides.example/" + strings.Repeat("a", maxLength):   "longer",
		"https://tides.example/" + strings.Repeat("潮", maxLength/4): "longer",
		"https://tides.example/" + strings.Repeat("^", maxLength/2): "longer",
	} {
		if _, err := ParseURL(raw); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %q", raw, err, want)
		}
	}
}
