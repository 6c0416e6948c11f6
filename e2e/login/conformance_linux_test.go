package login

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// outOfScope are the scenarios that a login cannot pass, with the reason.
var outOfScope = map[string]string{
	"auth/scope-step-up":                    "it needs a tool call",
	"auth/dpop":                             "an extension",
	"auth/dpop-nonce":                       "an extension",
	"auth/enterprise-managed-authorization": "an extension",
	"auth/wif-jwt-bearer":                   "an extension",
}

func TestConformance(t *testing.T) {
	testbed.Slow(t)
	suite := module(t, "@modelcontextprotocol/conformance/dist/index.js")
	if exec.Command("node", "-e", "process.exit(+(parseInt(process.versions.node) < 22))").Run() != nil {
		testbed.Missing(t, "Node 22 or later, for the conformance suite")
	}
	if !harness.Isolated(t) {
		return
	}
	listed := testbed.Must(harness.Node(t, suite, "list", "--client").Output())
	scenarios := regexp.MustCompile(`auth/[\w-]+`).FindAllString(string(listed), -1)
	if len(scenarios) <= len(outOfScope) {
		t.Fatalf("the suite lists:\n%s", listed)
	}
	client := testbed.Must(filepath.Abs("conformance-client.js"))
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			if why, found := outOfScope[scenario]; found {
				t.Skip(why)
			}
			// Its servers must listen as they like, which the isolated network makes safe.
			cmd := exec.Command("node", suite, "client", "--command", "node "+client, "--scenario", scenario, "--timeout", "120000")
			cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LOOKOUT=" + harness.Binary(t)}
			out, err := cmd.CombinedOutput()
			if err != nil || !regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`).Match(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
