package stored

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// fixture is a folder of a release's files that a test may change.
type fixture string

func copyOf(t *testing.T, dir string) fixture {
	copied := t.TempDir()
	testbed.Check(os.CopyFS(copied, os.DirFS(dir)))
	return fixture(copied)
}

func (s fixture) path(name string) string { return filepath.Join(string(s), name) }
func (s fixture) read(name string) []byte { return testbed.Must(os.ReadFile(s.path(name))) }

func (s fixture) save(name string, content []byte) {
	testbed.Check(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	testbed.Check(os.WriteFile(s.path(name), content, 0o644))
}

// saveAnswers keeps what the observatory says at these paths.
func (s fixture) saveAnswers(paths []string, secret string) {
	answers := map[string]json.RawMessage{}
	for _, path := range paths {
		answers[path] = call("GET", path, secret, "")
	}
	s.save("answers.json", testbed.Must(json.MarshalIndent(answers, "", " ")))
}

// requireAnswers demands that the observatory still says what it did at the paths with a prefix.
func (s fixture) requireAnswers(t *testing.T, prefix, secret string) {
	t.Helper()
	var answers map[string]json.RawMessage
	testbed.Check(json.Unmarshal(s.read("answers.json"), &answers))
	for path, then := range answers {
		if strings.HasPrefix(path, prefix) {
			requireKept(t, path, then, call("GET", path, secret, ""))
		}
	}
}

func (s fixture) saveArchive(t *testing.T, lookout *harness.Lookout) {
	s.save("keys.json", []byte(lookout.Run("keys")))
	s.save("fsck.json", []byte(lookout.Run("fsck", "--json")))
	lookout.Run("backup", s.path("backup.tar.gz"))
	database := testbed.Postgres(t)
	lookout.Run("copy", "--to", database)
	dump := output(t, exec.Command("pg_dump", "--no-owner", "--no-privileges", "--inserts", database))
	// Without psql's own commands, any client can load the dump.
	s.save("postgres.sql", regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|)\n`).ReplaceAll(dump, nil))
}

// unpack makes the data folder as the release left it, without this build's help.
func (s fixture) unpack(t *testing.T, into string, members ...string) {
	testbed.Check(os.MkdirAll(into, 0o700))
	output(t, exec.Command("tar", append([]string{"-xzf", s.path("backup.tar.gz"), "-C", into}, members...)...))
}

// inEachDatabase demands that a saved archive is whole in each of its forms, and has use carry it on.
func inEachDatabase(t *testing.T, dir string, newLookout func(*testing.T, fixture) *harness.Lookout, use func(*testing.T, fixture, *harness.Lookout)) {
	for _, form := range []string{"sqlite", "backup", "postgres"} {
		t.Run(form, func(t *testing.T) {
			s := copyOf(t, dir)
			lookout := newLookout(t, s)
			switch form {
			case "sqlite":
				s.unpack(t, lookout.Data)
			case "backup":
				lookout.Run("restore", s.path("backup.tar.gz"))
			case "postgres":
				s.unpack(t, lookout.Data, "keys")
				lookout.DB = testbed.Postgres(t)
				output(t, exec.Command("psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--file", s.path("postgres.sql"), lookout.DB))
			}
			if requireKept(t, "fsck", s.read("fsck.json"), []byte(lookout.Run("fsck", "--json"))); form != "backup" {
				use(t, s, lookout)
			}
		})
	}
}

// inProject runs a command in the fixture's project, which must end with a status and print a text.
func (s fixture) inProject(t *testing.T, lookout *harness.Lookout, status int, says string, args ...string) {
	t.Helper()
	cmd := lookout.Command(args...)
	cmd.Dir = s.path("project")
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), says) {
		t.Errorf("%s: %v, want status %d and %q:\n%s", args[0], cmd.ProcessState, status, says, out)
	}
}
