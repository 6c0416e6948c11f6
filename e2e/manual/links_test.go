package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func pages(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		paths = append(paths, testbed.Must(filepath.Glob(filepath.Join(testbed.Root(), pattern)))...)
	}
	return paths
}

var (
	fenced  = regexp.MustCompile("(?ms)^```.*?^```")
	link    = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	unnamed = regexp.MustCompile(`[^\w -]`)
)

func anchors(page string) (names []string) {
	for _, found := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(unnamed.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhereAndEveryPageIsReached(t *testing.T) {
	reached := map[string]bool{}
	for _, page := range pages("*.md", "docs/*.md", "docs/*/*.md") {
		for _, found := range link.FindAllStringSubmatch(fenced.ReplaceAllString(string(testbed.Must(os.ReadFile(page))), ""), -1) {
			name, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if name != "" {
				target = filepath.Join(filepath.Dir(page), name)
				reached[target] = true
			}
			_, err := os.Stat(target)
			if text, _ := os.ReadFile(target); err != nil || anchor != "" && !slices.Contains(anchors(string(text)), anchor) {
				t.Errorf("%s: %s leads nowhere", page, found[1])
			}
		}
	}
	for _, page := range pages("docs/*.md", "docs/*/*.md") {
		if !reached[page] {
			t.Errorf("no link leads to %s", page)
		}
	}
}
