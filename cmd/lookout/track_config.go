package main

import (
	"errors"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/watch/track"
)

// skippedEntry is an entry of a client config that has no URL to track.
type skippedEntry struct {
	Line   int    `json:"line"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// urlsToTrack returns the URLs of a list or of a client config, and the entries of a config that have none.
func urlsToTrack(name string, text []byte) ([]track.Line, []skippedEntry, error) {
	if isConfig(name, string(text)) {
		return urlsOfConfig(name, text)
	}
	lines, err := track.ReadLines(name, string(text))
	return lines, nil, err
}

// isConfig tells a client config from a list of URLs.
func isConfig(path, text string) bool {
	start := strings.TrimSpace(text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "//") || strings.HasPrefix(start, "/*") ||
		strings.HasSuffix(strings.ToLower(path), ".toml") || strings.Contains(text, "[mcp_servers") || strings.Contains(text, `"mcpServers"`)
}

// urlsOfConfig returns the remote servers of a client config. It reads no variable and takes no header,
// since whatever is tracked is visible to all.
func urlsOfConfig(path string, text []byte) (lines []track.Line, skipped []skippedEntry, err error) {
	places, err := config.Here(".")
	if err != nil {
		return nil, nil, err
	}
	entries, err := places.Parse(places.File(path), text)
	for _, entry := range entries {
		if url, err := publicURL(places, entry); err != nil {
			skipped = append(skipped, skippedEntry{entry.Line, entry.Name, err.Error()})
		} else {
			lines = append(lines, track.Line{Number: entry.Line, URL: url})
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
