package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/redact"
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
		slices.Contains([]string{".toml", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) || strings.Contains(text, "[mcp_servers") || strings.Contains(text, `"mcpServers"`)
}

// urlsOfConfig returns the remote servers of a client config. It reads no variable and takes no header,
// or a config could have any of the operator's secrets sent anywhere.
func urlsOfConfig(path string, text []byte) (lines []track.Line, skipped []skippedEntry, err error) {
	places, err := config.Here(".")
	if err != nil {
		return nil, nil, err
	}
	entries, err := places.Parse(places.File(path), text)
	if problem, ok := errors.AsType[*config.Problem](err); ok && problem.Unknown && len(entries) > 0 {
		skipped, err = append(skipped, skippedEntry{problem.Line, "the rest", problem.Message}), nil
	}
	for _, entry := range entries {
		if url, err := publicURL(places, entry); err != nil {
			skipped = append(skipped, skippedEntry{entry.Line, entry.Name, err.Error()})
		} else {
			lines = append(lines, track.Line{Number: entry.Line, URL: url, Name: entry.Name, LeftOut: headerNames(entry)})
		}
	}
	return lines, skipped, err
}

var errHasVariable = errors.New("its URL has a variable; to have that read on each run, track the URL itself, within single quotes")

func publicURL(places config.Places, entry config.Entry) (string, error) {
	switch {
	case entry.Skip != nil:
		return "", errors.New(entry.Skip.Message)
	case !entry.Remote():
		return "", errors.New("it is a command, and has no URL")
	}
	url, err := config.NewResolver(places, entry.File, false).ForNetwork(entry.URL)
	switch {
	case err != nil:
		return "", errHasVariable
	case redact.URL(url) != url:
		return "", errors.New("its URL seems to hold a secret; if it does not, track it with --not-secret")
	}
	return url, nil
}
