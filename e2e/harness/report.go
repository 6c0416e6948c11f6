package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
)

// Get returns the body of a URL that must answer 200.
func Get(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

// GetJSON decodes the body of a URL, and panics if it cannot.
func GetJSON[T any](format string, args ...any) (value T) {
	testbed.Check(json.Unmarshal(testbed.Must(Get(fmt.Sprintf(format, args...))), &value))
	return value
}

// Report is what tests read of the JSON of lookout check and lookout report.
type Report struct {
	Signed             bool
	Transport          string
	ProtocolRevision   string `json:"protocol_revision"`
	ToolCount          int    `json:"tool_count"`
	SurfaceFingerprint string `json:"surface_fingerprint"`
	Checks             []struct {
		ID      check.ID
		State   check.State
		Message string
	}
	Incompatible []struct{ Rule string } `json:"compatibility_findings"`
	Latency      struct {
		P95 int `json:"p95_ms"`
	}
	Listing struct {
		FirstSeenAt time.Time `json:"first_seen_at"`
	}
}

// State returns the state of one check.
func (r Report) State(id check.ID) check.State {
	for _, result := range r.Checks {
		if result.ID == id {
			return result.State
		}
	}
	return ""
}

// RequireSound demands the whole list, and no finding. The checks that could find fault with a
// server must have been carried out. The rules are those of the compatibility findings that it should have.
func (r Report) RequireSound(t testing.TB, tools int, rules ...string) {
	t.Helper()
	if checks := len(suite.Defined().Checks); r.ToolCount != tools || len(r.Checks) != checks {
		t.Errorf("%d tools and %d checks, want %d and %d", r.ToolCount, len(r.Checks), tools, checks)
	}
	for _, result := range r.Checks {
		switch result.ID {
		case check.ClientCompatibility:
			if len(rules) > 0 && slices.EqualFunc(r.Incompatible, rules, func(f struct{ Rule string }, rule string) bool { return f.Rule == rule }) {
				continue
			} else if len(rules) > 0 {
				t.Errorf("clients refuse %v, want %v", r.Incompatible, rules)
			}
		case check.Reachability, check.RedirectPolicy, check.TLSCertificate, check.AuthMetadata,
			check.ToolsetUnchanged, check.SchemaUnchanged, check.SurfaceUnchanged, check.PromptsUnchanged:
			if result.State == check.Unverified {
				continue
			}
		}
		if result.State != check.Verified {
			t.Errorf("%s is %s: %s", result.ID, result.State, result.Message)
		}
	}
}
