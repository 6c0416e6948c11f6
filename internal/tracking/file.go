package tracking

import (
	"strings"
)

// Line is a URL and the line of a file that has it.
type Line struct {
	Number int
	URL    string
}

// ReadLines reads one URL a line. It passes over blank lines and # comments, and over the quotes and
// commas that a spreadsheet leaves around a single column.
func ReadLines(text string) []Line {
	var lines []Line
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", " ").Replace(text), "\n") {
		line, _, _ = strings.Cut(" "+line, " #")
		if url := strings.Trim(line, " \u00a0\ufeff\x1a\"',;"); url != "" {
			lines = append(lines, Line{Number: i + 1, URL: url})
		}
	}
	return lines
}
