package install

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
)

const onlyThisPlatform = "PLATFORMS=linux/" + runtime.GOARCH

func TestInstalledFromAnArchive(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	need(t, "make", "sha256sum", "tar")
	if !harness.Isolated(t) {
		return
	}
	url, commit := publish(t)
	source := clone(t, url)
	dist := filepath.Join(source, "dist")
	must(t, os.Mkdir(dist, 0o755))
	must(t, os.WriteFile(filepath.Join(dist, "lookout_0.0.1_linux_arm64.tar.gz"), nil, 0o644))
	succeed(t, tool(source, "make", "dist", onlyThisPlatform))

	name := "lookout_" + suite.Release + "_linux_" + runtime.GOARCH
	if got, want := succeed(t, tool(dist, "ls")), name+".tar.gz"; !slices.Equal(slices.Sorted(strings.FieldsSeq(got)), []string{"SHA256SUMS", want}) {
		t.Errorf("dist holds %q, want only the sums and %s", got, want)
	}
	if got := succeed(t, tool(dist, "sha256sum", "--strict", "-c", "SHA256SUMS")); !strings.HasPrefix(got, name+".tar.gz: ") {
		t.Errorf("sha256sum printed %q", got)
	}
	sums, unpacked := read(t, dist, "SHA256SUMS"), publicDir(t)
	succeed(t, tool(dist, "tar", "-xzf", name+".tar.gz", "-C", unpacked))
	must(t, os.RemoveAll(source))
	top := filepath.Join(unpacked, name)

	t.Run("it works", func(t *testing.T) { requireWorking(t, filepath.Join(top, "lookout"), suite.Release, commit) })
	t.Run("it is complete", func(t *testing.T) { requireComplete(t, top) })
	t.Run("its manual has no dead link", func(t *testing.T) { requireLinksResolve(t, top) })
	t.Run("another clone, tagged since, gives the same bytes", func(t *testing.T) {
		other := clone(t, url)
		succeed(t, tool(other, "git", "tag", "v"+suite.Release))
		again := tool(other, "make", "dist", onlyThisPlatform)
		again.Env = append(again.Env, "TZ=Asia/Tokyo", "GOAMD64=v3", "LOOKOUT_NO_DESCRIPTIONS=true")
		succeed(t, again)
		if got := read(t, other, "dist", "SHA256SUMS"); got != sums {
			t.Errorf("got %s, and before %s", got, sums)
		}

		for _, folder := range []string{"docs", "probe/check", "toolset", "internal/canon", "probe/x402", "server/site"} {
			stray := folder + "/cpu.pprof"
			must(t, os.WriteFile(filepath.Join(other, stray), nil, 0o644))
			if out, err := tool(other, "make", "dist", onlyThisPlatform).CombinedOutput(); err == nil || !strings.Contains(string(out), "git ignores "+stray) {
				t.Errorf("the ignored file %s gave %v:\n%s", stray, err, out)
			}
			must(t, os.Remove(filepath.Join(other, stray)))
		}

		succeed(t, tool(other, "git", "tag", "v99.0.0"))
		if out, err := tool(other, "make", "dist", onlyThisPlatform).CombinedOutput(); err == nil || !strings.Contains(string(out), "tagged v99.0.0") {
			t.Errorf("a tag that the source contradicts gave %v:\n%s", err, out)
		}
	})
}

func requireLinksResolve(t *testing.T, top string) {
	link, links := regexp.MustCompile(`\]\(([^):#]+)[#)]`), 0
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		pages, err := filepath.Glob(filepath.Join(top, pattern))
		must(t, err)
		for _, page := range pages {
			for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
				links++
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
					t.Errorf("%s links to %s", filepath.Base(page), match[1])
				}
			}
		}
	}
	if links == 0 {
		t.Error("no link was found")
	}
}

func requireComplete(t *testing.T, top string) {
	for name, want := range map[string]string{
		"LICENSE":                                     "Apache License",
		"README.md":                                   read(t, testbed.Root(), "README.md"),
		"docs/install.md":                             read(t, testbed.Root(), "docs", "install.md"),
		"lookout.service":                             "ExecStart=",
		"completions/lookout.bash":                    "complete -o default",
		"completions/_lookout":                        "#compdef lookout",
		"completions/lookout.fish":                    "complete -c lookout",
		"completions/lookout.ps1":                     "Register-ArgumentCompleter",
		"licenses/README.md":                          "github.com/spf13/cobra",
		"licenses/go/LICENSE":                         "The Go Authors",
		"licenses/github.com/spf13/cobra/LICENSE.txt": "Apache License",
		"licenses/github.com/hashicorp/golang-lru/v2/LICENSE": "Mozilla Public License",
	} {
		if !strings.Contains(read(t, top, name), want) {
			t.Errorf("%s lacks %q", name, want)
		}
	}

	// The binary's own record is the reference for what is linked in.
	info, err := buildinfo.ReadFile(filepath.Join(top, "lookout"))
	must(t, err)
	if len(info.Deps) == 0 || !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		t.Errorf("the binary was built as\n%s", info)
	}
	index := read(t, top, "licenses", "README.md")
	for _, module := range info.Deps {
		_, row, listed := strings.Cut(index, "| `"+module.Path+"` | "+module.Version+" | ")
		if !listed {
			t.Errorf("%s %s is linked in and not listed", module.Path, module.Version)
			continue
		}
		files, _, _ := strings.Cut(row, " |")
		for file := range strings.SplitSeq(files, ", ") {
			if read(t, top, "licenses", module.Path, file) == "" {
				t.Errorf("%s of %s is empty", file, module.Path)
			}
		}
	}
}
