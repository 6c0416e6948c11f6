package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAnEntrysStartTimeout(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       time.Duration
	}{
		{".codex/config.toml", "[mcp_servers.a]\ncommand = 'a'\nstartup_timeout_sec = 90.5", 90500 * time.Millisecond},
		{".codex/config.toml", "[mcp_servers.a]\ncommand = 'a'\nstartup_timeout_ms = 120_000", 2 * time.Minute},
		{".codex/config.toml", "[mcp_servers.a]\ncommand = 'a'\nstartup_timeout_sec = 1e30", maxStartTimeout},
		{".gemini/settings.json", `{"mcpServers": {"a": {"command": "a", "timeout": 60000}}}`, time.Minute},
		{".mcp.json", `{"mcpServers": {"a": {"command": "a", "timeout": 60000}}}`, 0},
	} {
		places := testbed.Must(Here(t.TempDir()))
		path := filepath.Join(places.Project, c.file)
		testbed.Check(os.MkdirAll(filepath.Dir(path), 0o755))
		testbed.Check(os.WriteFile(path, []byte(c.text), 0o644))
		if got := testbed.Must(places.Read(places.File(path)))[0].StartTimeout(); got != c.want {
			t.Errorf("%s: got %v, want %v", c.text, got, c.want)
		}
	}
}
