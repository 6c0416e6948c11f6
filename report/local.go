package report

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

// OnlyLocal is the status of a target that the project has, and the archive does not.
const OnlyLocal Status = "local"

// Pinning is how a config's entry stands to the lock.
type Pinning string

// The standings.
const (
	EntryAsLocked  Pinning = "as_locked"
	EntryChanged   Pinning = "changed"
	EntryNotLocked Pinning = "not_locked"
	EntryRemoved   Pinning = "removed"
)

// Local is what a project's configs and lock say of a server. No run saw it, and nobody signed it.
type Local struct {
	Name   string  `json:"name"`
	Config string  `json:"config"`
	Target string  `json:"target"`
	Entry  Pinning `json:"entry" jsonschema:"as_locked, changed, not_locked or removed"`
	// Signed is always false.
	Signed  bool `json:"signed"`
	Guarded bool `json:"guarded"`
	// Withheld counts the changes that a guard has withheld.
	Withheld int `json:"withheld"`
	// Package, ToolCount and SurfaceFingerprint are the lock's.
	Package            string `json:"package,omitempty"`
	ToolCount          *int   `json:"tool_count"`
	SurfaceFingerprint string `json:"surface_fingerprint,omitempty"`
	// RecordMatches says whether the archive's latest run has that fingerprint.
	RecordMatches *bool `json:"record_matches"`

	// URL and Aliases are what else a target may call it.
	URL     string   `json:"-"`
	Aliases []string `json:"-"`
	// Comparable is false if the lock's tools were read otherwise than a run reads them.
	Comparable bool `json:"-"`
}

// Verdict says in our own words whether the server matches what was approved.
func (l *Local) Verdict() string {
	says := map[Pinning]string{
		EntryChanged:   "DOES NOT MATCH what was approved: its entry differs from the lock",
		EntryNotLocked: "NOT APPROVED: it is in no lock",
		EntryRemoved:   "It is in the lock, but in none of the project's configs",
	}[l.Entry]
	switch {
	case says != "":
	case l.Withheld > 0:
		says = "DOES NOT MATCH what was approved: the guard withheld " + text.Count(l.Withheld, "change")
	case l.ToolCount == nil:
		says = "Its entry matches what was approved, but the lock does not have its tools"
	case l.RecordMatches == nil:
		says = "Its entry matches what was approved, with " + text.Count(*l.ToolCount, "tool") + "; what it lists now was not read"
	case *l.RecordMatches:
		says = "Its entry, and the tools of the latest run, match what was approved"
	default:
		says = "The tools of the latest run DO NOT MATCH what was approved, though its entry does"
	}
	return says + " (local and unsigned, from the project's files)."
}

// project reads the project's servers. unread is a sentence if that fails, which must not cost the archive's answer.
func (v *Views) project(ctx context.Context) (servers []Local, unread string) {
	if v.Project == nil {
		return nil, ""
	}
	servers, err := v.Project(ctx)
	if err != nil {
		return nil, "The project's lock or configs could not be read; `lookout audit` says why."
	}
	// Of several entries that a target may mean, one that is not as approved must not hide behind one that is.
	rank := func(l Local) int {
		return slices.Index([]Pinning{EntryChanged, EntryNotLocked, EntryRemoved, EntryAsLocked}, l.Entry)
	}
	slices.SortStableFunc(servers, func(a, b Local) int { return cmp.Or(rank(a)-rank(b), b.Withheld-a.Withheld) })
	return servers, ""
}

// inProject returns the project's server that a target names, if any, and what to ask the archive for:
// an entry's name is the project's own, and may be another publisher's there.
func inProject(servers []Local, target string) (local *Local, ask string) {
	want := strings.TrimSuffix(tidy(target), "/")
	at := slices.IndexFunc(servers, func(l Local) bool { return l.Name == want })
	if at >= 0 {
		return new(servers[at]), cmp.Or(servers[at].URL, servers[at].Package, append(servers[at].Aliases, "")[0])
	}
	at = slices.IndexFunc(servers, func(l Local) bool {
		return want != "" && (strings.TrimSuffix(l.URL, "/") == want || slices.Contains(l.Aliases, want))
	})
	if at >= 0 {
		return new(servers[at]), target
	}
	return nil, target
}

// addLocal completes the archive's answer for what inProject gave.
func (s *State) addLocal(target string, local *Local, unread string) {
	if unread != "" {
		s.say(unread)
	}
	if local == nil {
		return
	}
	local.Name, local.Config, local.Target = text.Line(local.Name, 80), text.Line(local.Config, 120), text.Line(local.Target, 200)
	if s.Status != Tracked {
		s.Subject = Subject{Status: OnlyLocal}
	}
	s.Target, s.Local = Echo(target), local
	if local.Comparable && s.Fingerprints != nil && s.Surface != nil {
		local.RecordMatches = new(*s.Surface == local.SurfaceFingerprint)
	}
	s.say("`lookout audit " + text.ShellWord(local.Name) + "` compares it with the lock now.")
}
