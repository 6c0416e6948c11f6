package check

import (
	"encoding/json"
	"io/fs"
	"sync"
	"time"

	"github.com/mcplookout/lookout"
)

// Definition is checks.json: the suite as data.
type Definition struct {
	Version string `json:"version"`
	// Revisions are the protocol revisions that the suite knows, newest first.
	Revisions []string  `json:"revisions"`
	Budget    Budget    `json:"-"`
	States    []Meaning `json:"states"`
	Checks    []Check   `json:"checks"`
	// ReasonGroups are sets of reasons that several checks share.
	ReasonGroups map[string][]Reason `json:"reason_groups"`
	Reasons      []Meaning           `json:"reasons"`

	byReason map[Reason]Meaning
}

// Check defines one check.
type Check struct {
	ID           ID     `json:"id"`
	Title        string `json:"title"`
	VerifiedWhen string `json:"verified_when"`
	// Reasons, with those of its ReasonGroups, are all that the check can give.
	Reasons      []Reason `json:"reasons"`
	ReasonGroups []string `json:"reason_groups,omitempty"`
	// Limits says what the check cannot see.
	Limits string `json:"limits"`
	Remedy string `json:"remedy"`
}

// Meaning explains a state, or a reason with the state and execution that go with it.
type Meaning struct {
	Reason    Reason    `json:"reason,omitempty"`
	State     State     `json:"state"`
	Execution Execution `json:"execution,omitempty"`
	Text      string    `json:"meaning"`
}

// Budget bounds one run of the probe. Running out of it never fails a check.
type Budget struct {
	// Run bounds the whole run, and Discover the wait for server/discover.
	Run, Discover time.Duration
	// Start is the time for a stdio server's first answer, after which Run begins.
	Start time.Duration
	// Close is the time for ending sessions and processes, even after Run is spent.
	Close time.Duration
	// Requests does not count the Pages of the tool list. Redirects is for one request.
	Requests, Pages, Redirects, Tools int
	// ReplyBytes and RunBytes count decoded bytes.
	ReplyBytes, RunBytes int
	// Values bounds the JSON values of a run, each of which takes more memory than its text.
	Values int
}

// Suite returns the parsed checks.json. It is shared: do not change it.
func Suite() *Definition { return oldSuite() }

// Reason returns the meaning of a reason, which is empty if the suite has no such reason.
func (d *Definition) Reason(reason Reason) Meaning { return d.byReason[reason] }

var oldSuite = sync.OnceValue(func() *Definition {
	var file struct {
		Definition
		Budget map[string]int `json:"budget"`
	}
	text, _ := fs.ReadFile(lookout.Suite(), "checks.json")
	if err := json.Unmarshal(text, &file); err != nil {
		panic("the embedded checks.json is broken: " + err.Error())
	}
	d, limit := &file.Definition, file.Budget
	seconds := func(name string) time.Duration { return time.Duration(limit[name]) * time.Second }
	d.Budget = Budget{
		Run: seconds("run_seconds"), Discover: seconds("discover_seconds"),
		Start: seconds("stdio_start_seconds"), Close: seconds("close_seconds"),
		Requests: limit["requests"], Pages: limit["list_pages"], Redirects: limit["redirects"], Tools: limit["tools"],
		ReplyBytes: limit["reply_bytes"], RunBytes: limit["run_bytes"], Values: limit["json_values"],
	}
	d.byReason = make(map[Reason]Meaning, len(d.Reasons))
	for _, meaning := range d.Reasons {
		d.byReason[meaning.Reason] = meaning
	}
	return d
})
