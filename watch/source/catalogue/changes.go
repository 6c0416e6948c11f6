package catalogue

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/store"
)

// changes gives an event for each part of a listing that differs from what was last seen.
func changes(seen store.LastListed, current store.Listing, now time.Time) []store.Event {
	var events []store.Event
	note := func(path, summary string, before, after json.RawMessage) {
		if !bytes.Equal(before, after) {
			events = append(events, store.Event{Kind: store.EventListingChanged, Since: seen.At, At: now,
				Detail: store.EventDetail{Path: path, Summary: summary, Before: before, After: after}})
		}
	}
	was, is := seen.Listing.Details, current.Details
	note("status", statusSummary(seen.Listing.Status, current.Status), value(seen.Listing.Status), value(current.Status))
	if seen.Listing.Status == current.Status {
		note("status_message", "status message changed", value(was.StatusMessage), value(is.StatusMessage))
	}
	note("version", "listed version changed", value(was.Version), value(is.Version))
	note("title", "listed title changed", value(was.Title), value(is.Title))
	note("description", "listed description changed", value(was.Description), value(is.Description))
	note("website_url", "listed website changed", value(was.WebsiteURL), value(is.WebsiteURL))
	note("repository", "listed repository changed", value(was.Repository), value(is.Repository))
	note("remotes", "listed addresses changed", value(remoteNames(was)), value(remoteNames(is)))
	// Packages take a new version with their listing; that is news only when the listing did not.
	versioned := was.Version == is.Version
	note("packages", "listed packages changed", value(packageNames(was, versioned)), value(packageNames(is, versioned)))
	return events
}

func statusSummary(before, after store.Status) string {
	switch {
	case after == store.Gone:
		return "no longer in the registry"
	case after == store.Deleted:
		return "deleted from the registry"
	case !before.Listed():
		return "listed again"
	case after == store.Deprecated:
		return "deprecated"
	}
	return "no longer deprecated"
}

// value is nil for what is absent.
func value[T ~string | []string | *store.Repository](v T) json.RawMessage {
	text, _ := json.Marshal(v) // these types always encode
	if string(text) == "null" || string(text) == `""` {
		return nil
	}
	return text
}

func remoteNames(d store.Details) []string {
	var names []string
	for _, remote := range d.Remotes {
		names = append(names, strings.TrimSpace(remote.Type+" "+remote.URL))
	}
	return set(names)
}

func packageNames(d store.Details, versioned bool) []string {
	var names []string
	for _, p := range d.Packages {
		name := p.Registry + " " + p.Identifier
		if versioned && p.Version != "" {
			name += " " + p.Version
		}
		names = append(names, name)
	}
	return set(names)
}

func set(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
