package manual

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

var step = regexp.MustCompile("(?ms)^<!-- meanwhile: (.*?) -->$|^(<!-- not run: [^\n]* -->\n)?```(\\w+) ?([^\n]*)\n(.*?)^```$")

func TestDocsShowWhatTheirCommandsPrint(t *testing.T) {
	if os.Geteuid() != 0 {
		testbed.Missing(t, "root, to give the examples' hosts their names")
	}
	if !harness.Isolated(t) {
		return
	}
	// They take turns, since they all use the default port.
	for _, page := range pages("README.md", "docs/guides/*.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			w := newWorld(t)
			shown := string(testbed.Must(os.ReadFile(page)))
			current := step.ReplaceAllStringFunc(shown, w.follow)
			if w.commands == 0 {
				t.Error("no command was run")
			}
			if testbed.UpdatingDocs() {
				testbed.Check(os.WriteFile(page, []byte(current), 0o644))
			}
		})
	}
}

// follow takes one step of a page, and returns it with the output that it has now.
func (w *world) follow(text string) string {
	found := step.FindStringSubmatch(text)
	switch scene, skipped, language, name, body := found[1], found[2] != "", found[3], found[4], found[5]; {
	case scene != "":
		play, known := scenes[scene]
		if !known {
			w.t.Fatalf("there is no scene %q", scene)
		}
		play(w)
	case skipped:
	case name != "":
		w.write(name, body)
	case language == "sh" && strings.HasPrefix(body, "lookout serve"):
		w.serve(body)
	case language == "sh":
		if out := w.run("set -e\n" + body); w.status != 0 {
			w.t.Fatalf("%s exited with %d:\n%s", body, w.status, out)
		}
	case language == "console":
		return "```console\n" + w.converse(body) + "```"
	}
	return text
}

var command = regexp.MustCompile(`(?m)^\$ ((?:.*[|\\]\n)*.*)\n`)

// fingerprint is what a reader copies from one command's output into a later command.
var fingerprint = regexp.MustCompile(`--fingerprint \S+`)

func (w *world) converse(block string) (current string) {
	outputs := command.Split(block, -1)[1:]
	for i, found := range command.FindAllStringSubmatch(block, -1) {
		shown, printed := outputs[i], w.run(fingerprint.ReplaceAllLiteralString(found[1], w.copied))
		w.copied = cmp.Or(fingerprint.FindString(printed), w.copied)
		if !shows(shown, printed) {
			if !testbed.UpdatingDocs() {
				w.t.Errorf("%sThe page shows:\n%s\nIt printed:\n%s", found[0], shown, printed)
			}
			shown = printed
		}
		current += found[0] + shown
	}
	return current
}

// varying matches what differs from run to run: times, durations, ids, digests and the log's size.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?( ?UTC|Z)?)?|\d\d:\d\d(:\d\d)?|\b[\d.]+ ?(ms|s|[KM]i?B|leaves|runs?|bodies)\b|\b[0-9a-f-]{8,}\b|\b[0-9A-Z]{26}\b|sha512-\S+|(leaf|size|of) \d+|lookout/[a-z0-9]{16}|[\d,]+ bytes\)|\d+ seconds? ago|just now`)

func shows(shown, printed string) bool {
	lines := func(text string) (all []string) {
		for line := range strings.Lines(text) {
			all = append(all, strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")+"\n")
		}
		return all
	}
	pattern := "^"
	for _, line := range lines(shown) {
		if line == "…\n" {
			pattern += `(.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	return regexp.MustCompile(pattern + "$").MatchString(strings.Join(lines(printed), ""))
}
