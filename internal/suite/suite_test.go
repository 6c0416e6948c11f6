package suite

import (
	"crypto/sha512"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// The working files go into a repository of the test's own, so the checkout may be dirty, or no
// repository at all, and is left untouched.
func TestDigestIsWhatGitGives(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testbed.Missing(t, "git")
	}
	repository := t.TempDir()
	environment := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	git := func(args ...string) []byte {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir, cmd.Stderr = testbed.Root(), t.Output()
		cmd.Env = append(slices.Clone(environment), "GIT_DIR="+filepath.Join(repository, "git"), "GIT_WORK_TREE="+testbed.Root())
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %s: %v", args[0], err)
		}
		return out
	}
	// The published recipe also names a folder that only earlier releases have.
	paths := []string{"--", "checks.json", "internal/canon", "internal/x402", "probe", "toolset"}
	git("init", "--quiet", "--object-format=sha1")
	git("add", "--", "checks.json", "internal/canon", "probe", "toolset")
	tree := strings.TrimSpace(string(git("write-tree")))
	sum := sha512.Sum512(git(append([]string{"ls-tree", "-r", "-z", "--full-tree", tree}, paths...)...))
	if want := "sha512-" + base64.StdEncoding.EncodeToString(sum[:]); Digest() != want {
		t.Errorf("got %s, and git gives %s: the suite must hold no file that is executable, ignored, a link, or named with a leading . or _", Digest(), want)
	}
}
