package track

import (
	"fmt"
	"strings"
)

// maxURLs bounds a file, whose listings are held in memory until all are checked.
const maxURLs = 100_000

// Line is a URL and the line of a file that has it.
type Line struct {
	Number int
	URL    string
	// Name and LeftOut are the name and the headers of a client config's entry.
	Name    string
	LeftOut []string
	// Start is set if the entry is a package, and Replaced counts the arguments that got a placeholder.
	Start    *Start
	Replaced int
}

// ReadLines reads one URL a line. It passes over blank lines and # comments, and over the quotes and
// commas that a spreadsheet leaves around a single column.
func ReadLines(name, text string) (lines []Line, err error) {
	number := 0
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(text), "\n") {
		number++
		line, _, _ = strings.Cut(" "+line, " #")
		if url := strings.Trim(line, " \u00a0\ufeff\x1a\"',;"); url != "" {
			lines = append(lines, Line{Number: number, URL: url})
		}
		if len(lines) > maxURLs {
			return nil, fmt.Errorf("%s has over %d URLs, and none was tracked; split it", name, maxURLs)
		}
	}
	return lines, nil
}
