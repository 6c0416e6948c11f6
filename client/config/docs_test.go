package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestDocsOfClients(t *testing.T) {
	var b strings.Builder
	b.WriteString("[`lock` and `audit`](lock.md) read these files, and those that a plugin's manifest names. " +
		"`$A|B` is that variable, or else B; `<…>` is the system's folder of that kind.\n\n" +
		"| Client | In the project | With `--user` |\n|---|---|---|\n")
	code := func(paths []string) string {
		if paths == nil {
			return ""
		}
		return "`" + strings.ReplaceAll(strings.Join(paths, "`, `"), "|", `\|`) + "`"
	}
	for _, r := range clients() {
		var user []string
		for _, l := range r.user {
			user = append(user, strings.TrimSuffix(l.folder+"/"+l.pattern, "/"))
		}
		if r.client != AnyClient {
			fmt.Fprintf(&b, "| %s | %s | %s |\n", r.client, code(r.project), code(user))
		}
	}
	b.WriteString("\nClaude Code, Codex, Gemini CLI and OpenCode are tested against the real clients. " +
		"For the others, an entry with both an address and a command counts as two servers.\n")
	testbed.GeneratedPage(t, "clients.md", "Clients' configs", b.String())
}
