package preflight

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// sarifSchema takes the OASIS schema from the module that embeds it. That module's own Validate
// would check what it has decoded, not our bytes.
func sarifSchema(t *testing.T) *gojsonschema.Schema {
	t.Helper()
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").Output()
	must(t, err)
	source := read(t, strings.TrimSpace(string(dir)), "schema.go")
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(source[strings.Index(source, "`")+1 : strings.LastIndex(source, "`")]))
	must(t, err)
	return schema
}

func TestSARIFFollowsItsSchema(t *testing.T) {
	schema, lookout := sarifSchema(t), harness.New(t)
	faults := func(text string) []gojsonschema.ResultError {
		result, err := schema.Validate(gojsonschema.NewStringLoader(text))
		must(t, err)
		return result.Errors()
	}
	dir, server := lockedProject(t, lookout)
	clean := lookout.Run("audit", dir, "--format", "sarif")

	// A change, an excepted check, a new server, a broken config and an excused entry.
	server.SetTools(`[{"name":"add","description":"Adds [and](mails) {0}.","inputSchema":{"type":"object","properties":[]}}]`)
	lookout.Run("lock", dir, "notes", "--except", "tools_list", "--reason", "Reported.")
	write(t, dir, ".cursor/mcp.json", `{"mcpServers": {"new": {"command": "new"}}}`)
	write(t, dir, "a b.code-workspace", "{")
	failing := lookout.Exits(1, "audit", dir, "--format", "sarif")

	write(t, dir, "released.json", testbed.TwoTools)
	released := filepath.Join(dir, "released.json")
	for _, text := range []string{
		clean, failing, lookout.Run("check", released, "--format", "sarif"),
		lookout.Exits(1, "check", server.URL, "--baseline", released, "--format", "sarif"), lookout.Exits(1, "diff", released, server.URL, "--format", "sarif"),
	} {
		if found := faults(text); len(found) > 0 {
			t.Errorf("%v in:\n%s", found, text)
		}
	}
	if len(faults(strings.Replace(failing, `"level": "error"`, `"level": "grave"`, 1))) == 0 {
		t.Error("the schema accepts anything")
	}

	report, err := sarif.FromString(failing)
	must(t, err)
	lines := map[string]int{}
	for _, result := range report.Runs[0].Results {
		at := result.Locations[0].PhysicalLocation
		lines[*result.RuleID+" "+*at.ArtifactLocation.URI] = *at.Region.StartLine
	}
	for place, line := range map[string]int{
		"description_changed .mcp.json": 2, "tools_list .mcp.json": 0, "not_locked .cursor/mcp.json": 1, "config_unreadable a%20b.code-workspace": 1,
	} {
		if lines[place] != line {
			t.Errorf("want %s:%d among %v", place, line, lines)
		}
	}
}
