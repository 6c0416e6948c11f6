package report

import (
	"time"

	"github.com/mcplookout/lookout/store"
)

// Listing is what a catalogue says of a server. Lookout has verified none of it.
type Listing struct {
	Source        store.Source `json:"source"`
	FirstSeenAt   time.Time    `json:"first_seen_at"`
	PublishedAt   *time.Time   `json:"published_at,omitempty"`
	UpdatedAt     *time.Time   `json:"updated_at,omitempty"`
	Title         string       `json:"untrusted_title,omitempty"`
	Description   string       `json:"untrusted_description,omitempty"`
	Version       string       `json:"untrusted_version,omitempty"`
	StatusMessage string       `json:"untrusted_status_message,omitempty"`
	// The URLs are as declared: they may have any scheme.
	WebsiteURL    string         `json:"untrusted_website_url,omitempty"`
	RepositoryURL string         `json:"untrusted_repository_url,omitempty"`
	Remotes       []store.Remote `json:"untrusted_remotes,omitempty"`
	Packages      []Package      `json:"untrusted_packages,omitempty"`
	Findings      []Finding      `json:"hygiene_findings,omitempty"`
}

// Package is one that a listing declares.
type Package struct {
	Registry   string `json:"registry"`
	Identifier string `json:"identifier"`
	Version    string `json:"version,omitempty"`
}

func (v *Views) listing(l store.Listing) *Listing {
	s, d := v.screen(), l.Details
	listing := &Listing{
		Source: l.Source, FirstSeenAt: l.FirstSeenAt, PublishedAt: knownTime(d.PublishedAt), UpdatedAt: knownTime(d.UpdatedAt),
		Title:         s.line("title", d.Title, maxName),
		Description:   s.text("description", d.Description, v.either(2*maxBrief, maxProse)),
		Version:       s.line("version", d.Version, maxLabel),
		StatusMessage: s.line("status_message", d.StatusMessage, maxBrief),
		WebsiteURL:    s.url("website_url", d.WebsiteURL),
	}
	s.name("ref", l.Ref, maxRef) // for its finding
	if d.Repository != nil {
		listing.RepositoryURL = s.url("repository_url", d.Repository.URL)
	}
	for _, r := range first(d.Remotes, v.either(maxRelated, 100)) {
		listing.Remotes = append(listing.Remotes, store.Remote{Type: s.line("remotes", r.Type, maxLabel), URL: s.url("remotes", r.URL), NotProbed: oneLine(r.NotProbed, maxBrief)})
	}
	for _, p := range first(d.Packages, v.either(maxRelated, 100)) {
		listing.Packages = append(listing.Packages, Package{Registry: s.line("packages", p.Registry, maxLabel),
			Identifier: s.name("packages", p.Identifier, maxRef), Version: s.line("packages", p.Version, maxLabel)})
	}
	listing.Findings = first(s.findings, maxRelated)
	return listing
}

// either picks a limit by audience.
func (v *Views) either(forAgents, forPeople int) int {
	if v.audience == Agents {
		return forAgents
	}
	return forPeople
}
