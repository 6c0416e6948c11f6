package suite

import (
	"crypto/sha512"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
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
	paths := []string{"--", "checks.json", "internal/canon", "internal/x402", "probe", "toolset"}
	git("init", "--quiet", "--object-format=sha1")
	git(append([]string{"add"}, paths...)...)
	tree := strings.TrimSpace(string(git("write-tree")))
	sum := sha512.Sum512(git(append([]string{"ls-tree", "-r", "-z", "--full-tree", tree}, paths...)...))
	if want := "sha512-" + base64.StdEncoding.EncodeToString(sum[:]); Digest() != want {
		t.Errorf("got %s, and git gives %s: the suite must hold no file that is executable, ignored, a link, or named with a leading . or _", Digest(), want)
	}
}

func TestIdentify(t *testing.T) {
	info := func(module, version, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main:     debug.Module{Path: module, Version: version},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}},
		}
	}
	for name, c := range map[string]struct {
		linked build
		info   *debug.BuildInfo
		want   build
	}{
		"clean checkout":       {build{}, info(modulePath, "v1.0.0", "false"), build{"v1.0.0", "abc"}},
		"modified checkout":    {build{}, info(modulePath, "(devel)", "true"), build{"devel", ""}},
		"linked":               {build{"v2.0.0", "def"}, nil, build{"v2.0.0", "def"}},
		"linked, yet modified": {build{"v2.0.0", "def"}, info(modulePath, "v1.0.0", "true"), build{"v2.0.0", ""}},
		"another's program":    {build{}, info("example.com/other", "v9.0.0", "false"), build{"devel", ""}},
	} {
		if got := identify(c.linked, c.info); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
