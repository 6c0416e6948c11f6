// Package login tests logins against real authorization servers, and runs through a real proxy.
package login

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// module returns the path of a file in one of this folder's npm packages.
func module(t *testing.T, path string) string {
	t.Helper()
	full := testbed.Must(filepath.Abs(filepath.Join("node_modules", path)))
	if _, err := os.Stat(full); err != nil {
		testbed.Missing(t, "the npm packages of e2e/login (npm ci there): "+path)
	}
	return full
}

// newUser is a Lookout with a home of its own, and no way to the session's keyring.
func newUser(t *testing.T) *harness.Lookout {
	lookout := harness.New(t)
	lookout.Env = []string{"HOME=" + t.TempDir(), "XDG_STATE_HOME=", "LOOKOUT_NO_KEYRING=true"}
	return lookout
}

func freePort(t *testing.T) string { return strconv.Itoa(testbed.FreePort(t)) }

func awaitPort(p *harness.Process, port string) {
	p.Await("it listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
}

// startNode runs a server's script until it listens on the port.
func startNode(t *testing.T, port string, env []string, script string, args ...string) {
	cmd := harness.Node(t, script, args...)
	cmd.Env = append(cmd.Env, env...)
	awaitPort(harness.Start(t, cmd), port)
}

// awaitPage returns the address that a running login has printed.
func awaitPage(login *harness.Process) (page string) {
	printed := regexp.MustCompile(`(?m)^(http\S+code_challenge\S+)\n`)
	login.Await("it prints an address", func() bool {
		if match := printed.FindStringSubmatch(login.Output()); match != nil {
			page = match[1]
		}
		return page != ""
	})
	return page
}
