package suite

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
	Revisions  []string   `json:"revisions"`
	Budget     Budget     `json:"budget"`
	X402Budget X402Budget `json:"x402_budget"`
	States     []Meaning  `json:"states"`
	Checks     []Check    `json:"checks"`
	// ReasonGroups are sets of reasons that several checks share.
	ReasonGroups map[string][]string `json:"reason_groups"`
	Reasons      []Meaning           `json:"reasons"`
}

// Check defines one check.
type Check struct {
	ID           string `json:"id"`
	Title        string `json:"title"`
	VerifiedWhen string `json:"verified_when"`
	// Reasons, with those of its ReasonGroups, are all that the check can give.
	Reasons      []string `json:"reasons"`
	ReasonGroups []string `json:"reason_groups"`
	// Limits says what the check cannot see.
	Limits string `json:"limits"`
	Remedy string `json:"remedy"`
}

// Meaning explains a state, or a reason with the state and execution that go with it.
type Meaning struct {
	Reason    string `json:"reason"`
	State     string `json:"state"`
	Execution string `json:"execution"`
	Text      string `json:"meaning"`
}

// Budget bounds one run of the MCP probe. Running out of it never fails a check.
type Budget struct {
	// The times are those of probe.Budget.
	Run      Seconds `json:"run_seconds"`
	Discover Seconds `json:"discover_seconds"`
	Start    Seconds `json:"stdio_start_seconds"`
	Close    Seconds `json:"close_seconds"`
	// Requests does not count the Pages of the tool list. Redirects is for one request.
	Requests  int `json:"requests"`
	Pages     int `json:"list_pages"`
	Redirects int `json:"redirects"`
	Tools     int `json:"tools"`
	// ReplyBytes and RunBytes count decoded bytes.
	HeaderBytes int `json:"header_bytes"`
	ReplyBytes  int `json:"reply_bytes"`
	RunBytes    int `json:"run_bytes"`
	// Values bounds the JSON values of a run, each of which takes more memory than its text.
	Values int `json:"json_values"`
	Depth  int `json:"json_depth"`
}

// X402Budget bounds one cycle over an x402 host. Running out of it never makes a challenge invalid.
type X402Budget struct {
	Request Seconds `json:"request_seconds"`
	// Cycle is the time after which no further resource is begun.
	Cycle          Seconds `json:"cycle_seconds"`
	Resources      int     `json:"resources"`
	Redirects      int     `json:"redirects"`
	HeaderBytes    int     `json:"header_bytes"`
	ChallengeBytes int     `json:"challenge_bytes"`
	ManifestBytes  int     `json:"manifest_bytes"`
	// Entries bounds the accepts of a challenge, and Values the JSON values of a challenge or manifest.
	Entries int `json:"accepts_entries"`
	Values  int `json:"json_values"`
}

// Seconds is a time in a budget.
type Seconds int

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

// Defined returns the parsed checks.json. It is shared: do not change it.
func Defined() *Definition { return defined() }

// Reason returns the meaning of a reason, which is empty if the suite has no such reason.
func (d *Definition) Reason(reason string) Meaning {
	for _, meaning := range d.Reasons {
		if meaning.Reason == reason {
			return meaning
		}
	}
	return Meaning{}
}

var defined = sync.OnceValue(func() *Definition {
	d := new(Definition)
	text, err := fs.ReadFile(lookout.Suite(), "checks.json")
	if err == nil {
		err = json.Unmarshal(text, d)
	}
	if err != nil {
		panic("the embedded checks.json is broken: " + err.Error())
	}
	return d
})
