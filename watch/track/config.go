package track

import (
	"errors"
	"strings"

	"github.com/mcplookout/lookout/client/config"
)

// Skipped is an entry of a client config that has no URL to track.
type Skipped struct {
	Line   int    `json:"line"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// isConfig tells a client config from a list of URLs.
func isConfig(path, text string) bool {
	start := strings.TrimSpace(text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "//") || strings.HasPrefix(start, "/*") ||
		strings.HasSuffix(strings.ToLower(path), ".toml") || strings.Contains(text, "[mcp_servers") || strings.Contains(text, `"mcpServers"`)
}

// readConfig returns the remote servers of a client config. It reads no variable and takes no header,
// since whatever is tracked is visible to all.
func readConfig(path string, text []byte) (lines []Line, skipped []Skipped, err error) {
	places, err := config.Here(".")
	if err != nil {
		return nil, nil, err
	}
	entries, err := places.Parse(places.File(path), text)
	for _, entry := range entries {
		if url, err := publicURL(places, entry); err != nil {
			skipped = append(skipped, Skipped{entry.Line, entry.Name, err.Error()})
		} else {
			lines = append(lines, Line{Number: entry.Line, URL: url})
		}
	}
	return lines, skipped, err
}

func publicURL(places config.Places, entry config.Entry) (string, error) {
	switch {
	case entry.Skip != nil:
		return "", errors.New(entry.Skip.Message)
	case !entry.Remote():
		return "", errors.New("it is a command, and has no URL")
	}
	resolver := config.NewResolver(places, entry.File, false)
	url, err := resolver.ForNetwork(entry.URL)
	switch {
	case err != nil:
		return "", errors.New("its URL has a variable")
	case len(resolver.Secrets()) > 0:
		return "", errors.New("its URL seems to hold a secret")
	}
	return url, nil
}
