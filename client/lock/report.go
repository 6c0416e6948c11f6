package lock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/toolset"
)

// Report is the outcome of Lock or Audit. Its strings hold the text of configs and of servers, and
// no secrets.
type Report struct {
	Lock string `json:"lock"`
	// LockMissing says that there is no lock: none to compare with, or none was written.
	LockMissing bool `json:"lock_missing,omitempty"`
	// PolicyOnly says that the entries were held to a policy's list, and not compared with the lock.
	PolicyOnly bool `json:"policy_only,omitempty"`
	// Written says that Lock changed the file.
	Written bool `json:"written"`
	// WouldWrite says that it would have, but for a dry run.
	WouldWrite bool     `json:"would_write,omitempty"`
	Configs    []string `json:"configs"`
	// Problems are the configs that could not be read, and the files that declare servers in an unknown way.
	Problems []config.Problem `json:"problems"`
	// Servers accounts for every entry of every config, and for all that is locked.
	Servers          []Server    `json:"servers"`
	UnusedExceptions []Exception `json:"unused_exceptions"`
	Ignored          []Ignored   `json:"ignored"`
	// Notes say what the lock does not hold yet.
	Notes []string `json:"notes"`
	// Compared counts the MCP servers whose tools an audit compared with the lock, or Lock read.
	Compared int `json:"compared"`
	// NamesUnlockedTool says that Except was given a tool that is not in the lock: a slip, or one that is to come.
	NamesUnlockedTool bool `json:"-"`
	// ExitStatus is 1 if a finding fails, else 2 if the job could not be done in full, else 0.
	ExitStatus int `json:"exit_status"`
}

// Server is an MCP server, an x402 resource, or an entry that is neither.
type Server struct {
	Name string `json:"name"`
	// Kind is remote, stdio, x402 or none.
	Kind string `json:"kind"`
	// Target is the plain parts of the URL, or the program and its package.
	Target  string   `json:"target"`
	Sources []Source `json:"sources"`
	Status  Status   `json:"status"`
	// Reason is a stable key that says why the server was not read. Message is for people.
	Reason             string `json:"reason,omitempty"`
	Message            string `json:"message"`
	ToolCount          *int   `json:"tool_count"`
	SurfaceFingerprint string `json:"surface_fingerprint,omitempty"`
	// Guarded says that the entry starts a guard that reads this lock.
	Guarded bool `json:"guarded,omitempty"`
	// Package is the release that the entry would run now.
	Package *packages.Package `json:"package,omitempty"`
	// Stderr is the end of the standard error of a stdio server that listed no tools.
	Stderr      string       `json:"stderr,omitempty"`
	Findings    []Finding    `json:"findings"`
	Observatory *Observatory `json:"observatory,omitempty"`

	compared bool
	// hasCredentials says that the entry has some of its own, which were not sent, and hasHelper that a
	// command prints them.
	hasCredentials, hasHelper bool
	hopeless                  bool
	// unpinned says that the lock lacks the package of its bridge.
	unpinned bool
}

// Source is a line of a config, or of the lock.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (s Source) String() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// Status says how a server stands to the lock.
type Status string

// The statuses. Added, Updated and Kept come only from Lock; Changed only from Audit; the last
// two only with a policy's list.
const (
	Unchanged   Status = "unchanged"
	Changed     Status = "changed"
	NotLocked   Status = "not_locked"
	NotCompared Status = "not_compared"
	Removed     Status = "removed"
	Skipped     Status = "skipped"
	Added       Status = "added"
	Updated     Status = "updated"
	Kept        Status = "kept"
	NotAllowed  Status = "not_allowed"
	Allowed     Status = "allowed"
)

// Words returns the status for a sentence.
func (s Status) Words() string { return strings.ReplaceAll(string(s), "_", " ") }

// Finding is one difference, one check that is FAILED or OBSERVED_RISK, or one gap in the audit.
type Finding struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Before and After are set for a change of the config or of the terms.
	Before string          `json:"before,omitempty"`
	After  string          `json:"after,omitempty"`
	Change *toolset.Change `json:"change,omitempty"`
	Check  *check.Result   `json:"check,omitempty"`
	Effect Effect          `json:"effect"`
	// Withheld says that a guard on this machine kept the change from its client.
	Withheld bool `json:"withheld,omitempty"`
	// Exception is the written reason for which the finding passes.
	Exception string `json:"exception,omitempty"`
	// ReadWith and ExcuseWith are the commands that would read, and excuse, what was not compared.
	ReadWith   string `json:"read_with,omitempty"`
	ExcuseWith string `json:"excuse_with,omitempty"`
}

// Effect is what a finding does to the exit status.
type Effect string

// The effects.
const (
	Fails      Effect = "fails"      // exit status 1
	Incomplete Effect = "incomplete" // exit status 2, unless something fails
	Noted      Effect = "noted"      // not chosen by --fail-on
	Excepted   Effect = "excepted"
	Accepted   Effect = "accepted" // written into the lock
)

func (f *Finding) isDifference() bool { return f.answersTo(onChange) || f.answersTo(onWhitespace) }

// Has reports whether any finding has the effect.
func (s *Server) Has(effect Effect) bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.Effect == effect })
}

// Where lists the sources.
func (s *Server) Where() string {
	var places []string
	for _, source := range s.Sources {
		places = append(places, source.String())
	}
	return strings.Join(places, ", ")
}

// Tally counts the servers of each status, as in "10 unchanged, 2 changed".
func (r *Report) Tally() string {
	counts := map[Status]int{}
	for _, server := range r.Servers {
		counts[server.Status]++
	}
	var parts []string
	for _, status := range []Status{Added, Updated, Unchanged, Changed, Kept, NotLocked, NotCompared, Removed, Allowed, NotAllowed, Skipped} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status.Words()))
		}
	}
	if len(r.Problems) > 0 {
		parts = append(parts, text.Count(len(r.Problems), "config")+" not read")
	}
	if parts == nil {
		return "no servers"
	}
	return strings.Join(parts, ", ")
}

// Outcome says in a sentence what an audit's exit status means.
func (r *Report) Outcome() string {
	if r.PolicyOnly {
		return [...]string{"The policy is met", "The policy is not met", "The policy was not applied to all"}[r.ExitStatus] + ": " + r.Tally() + "."
	}
	outcome := [...]string{"The audit passed", "The audit failed", "The audit is incomplete"}[r.ExitStatus] + ": " + r.Tally()
	if r.ExitStatus == 0 && slices.ContainsFunc(r.Servers, func(s Server) bool { return s.Status != Unchanged && s.Status != Skipped }) {
		outcome = "The audit passed, since all that it found is excepted or left out by --fail-on: " + r.Tally()
	}
	if r.LockMissing {
		outcome += "; the lock file does not exist"
	}
	return outcome + ". Tools were compared for " + r.Coverage() + "."
}

// Coverage holds Compared against all MCP servers, as in "2 of 3 servers".
func (r *Report) Coverage() string {
	servers := 0
	for _, server := range r.Servers {
		if server.Kind != "x402" {
			servers++
		}
	}
	return fmt.Sprintf("%d of %s", r.Compared, text.Count(servers, "server"))
}

func (r *Report) settle() {
	for _, server := range r.Servers {
		if server.compared {
			r.Compared++
		}
	}
	anyHas := func(effect Effect) bool {
		return slices.ContainsFunc(r.Servers, func(s Server) bool { return s.Has(effect) })
	}
	switch {
	case anyHas(Fails):
		r.ExitStatus = 1
	case anyHas(Incomplete) || len(r.Problems) > 0 || r.LockMissing:
		r.ExitStatus = 2
	}
}
