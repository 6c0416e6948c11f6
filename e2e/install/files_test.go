package install

import (
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/rhysd/actionlint"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestServerJSONNamesThisRelease(t *testing.T) {
	var server struct{ Description, Version string }
	must(t, json.Unmarshal([]byte(read(t, testbed.Root(), "server.json")), &server))
	if server.Version != suite.Release {
		t.Errorf("server.json has the version %q, want %q", server.Version, suite.Release)
	}
	if len(server.Description) > 100 {
		t.Errorf("the description has %d characters, and the registry takes 100", len(server.Description))
	}
}

func TestTheWorkflowIsValid(t *testing.T) {
	workflow := read(t, testbed.Root(), ".github", "workflows", "ci.yml")
	linter, err := actionlint.NewLinter(io.Discard, &actionlint.LinterOptions{})
	must(t, err)
	found, err := linter.Lint("ci.yml", []byte(workflow), nil)
	must(t, err)
	if len(found) > 0 {
		t.Errorf("%v in:\n%s", found, workflow)
	}
}

func TestImagesHaveTheModulesGo(t *testing.T) {
	want := "golang:" + regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, testbed.Root(), "go.mod"))[1] + "-"
	for _, name := range []string{"Dockerfile", ".github/workflows/ci.yml"} {
		if !strings.Contains(read(t, testbed.Root(), name), want) {
			t.Errorf("%s does not use %s", name, want)
		}
	}
}
