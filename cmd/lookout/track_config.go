package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/watch/track"
)

// skippedEntry is an entry of a client config that has nothing to track.
type skippedEntry struct {
	Line   int    `json:"line"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// urlsToTrack returns the URLs of a list or of a client config, and the entries of a config that have none.
func urlsToTrack(ctx context.Context, name string, text []byte) ([]track.Line, []skippedEntry, error) {
	if isConfig(name, string(text)) {
		return urlsOfConfig(ctx, name, text)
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

// urlsOfConfig returns the remote servers and the packages of a client config. It reads no variable and
// takes no header, or a config could have any of the operator's secrets sent anywhere.
func urlsOfConfig(ctx context.Context, path string, text []byte) (lines []track.Line, skipped []skippedEntry, err error) {
	places, err := config.Here(".")
	if err != nil {
		return nil, nil, err
	}
	entries, err := places.Parse(places.File(path), text)
	if problem, ok := errors.AsType[*config.Problem](err); ok && problem.Unknown && len(entries) > 0 {
		skipped, err = append(skipped, skippedEntry{problem.Line, "the rest", problem.Message}), nil
	}
	store := new(packages.Store).Batch()
	for _, entry := range entries {
		line := track.Line{Number: entry.Line, Name: entry.Name, LeftOut: headerNames(entry)}
		var why error
		switch {
		case entry.Skip != nil:
			why = errors.New(entry.Skip.Message)
		case entry.Remote():
			line.URL, why = publicURL(places, entry)
		default:
			why = readPackage(ctx, store, places, entry, &line)
		}
		if why != nil {
			skipped = append(skipped, skippedEntry{entry.Line, entry.Name, why.Error()})
		} else {
			lines = append(lines, line)
		}
	}
	return lines, skipped, err
}

func readPackage(ctx context.Context, store *packages.Store, places config.Places, entry config.Entry, line *track.Line) error {
	command, err := lock.PackageOf(ctx, store, places, entry)
	if err == nil {
		err = store.Overridden(ctx, command)
	}
	if err != nil {
		return err
	}
	line.URL = command.Spec.String()
	line.Start, line.Replaced, err = track.StartOfEntry(command, entry.Public().Env)
	return err
}

var errHasVariable = errors.New("its URL has a variable; to have that read on each run, track the URL itself, within single quotes")

func publicURL(places config.Places, entry config.Entry) (string, error) {
	url, err := config.NewResolver(places, entry.File, false).ForNetwork(entry.URL)
	switch {
	case err != nil:
		return "", errHasVariable
	case redact.URL(url) != url:
		return "", errors.New("its URL seems to hold a secret; if it does not, track it with --not-secret")
	}
	return url, nil
}

func placeholdersOf(line track.Line) string {
	what := slices.Clone(line.Start.Env)
	if line.Replaced > 0 {
		what = append(what, fmt.Sprintf("%d of its arguments", line.Replaced))
	}
	return fmt.Sprintf("Gave %s (line %d) placeholders for: %s. Set others with 'lookout track %s --env NAME=value -- ARG...'.", line.Name, line.Number, strings.Join(what, ", "), line.URL)
}
