package score

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// tallyFormat must be raised whenever a tally's meaning changes, so that saved ones are made again.
const tallyFormat = 3

// tally is what an endpoint's runs and events add up to. Its size does not grow with their number.
type tally struct {
	Format int `json:"format"`
	// Exclusions counts the excluded runs that it knows of. They are never withdrawn.
	Exclusions   int             `json:"exclusions,omitempty"`
	Through      store.RunCursor `json:"through"`
	ThroughEvent int64           `json:"through_event,omitempty"`

	// The floor's counts, which include excluded runs.
	ArchiveDays int       `json:"archive_days"`
	Successful  int       `json:"successful"`
	LastProbe   time.Time `json:"last_probe,omitzero"`

	Recent        string      `json:"recent"`
	LastRunID     string      `json:"last_run_id,omitempty"`
	FirstSuccess  time.Time   `json:"first_success,omitzero"`
	LastSuccess   time.Time   `json:"last_success,omitzero"`
	EverQualified bool        `json:"ever_qualified,omitempty"`
	ChangeDays    []store.Day `json:"change_days,omitempty"`
	// DownSince is the first probe after the latest that qualified, and zero while that is the latest.
	DownSince    time.Time `json:"down_since,omitzero"`
	PayeeChanged seenBy    `json:"payee_changed,omitzero"`

	// What the latest run that could tell showed of an MCP server. An outage takes none of it away.
	TLSValid     bool     `json:"tls_valid,omitempty"`
	AuthMetadata bool     `json:"auth_metadata,omitempty"`
	Revision     string   `json:"revision,omitempty"`
	ToolLists    int      `json:"tool_lists,omitempty"`
	LastList     toolList `json:"last_list,omitzero"`
	Drifted      seenBy   `json:"drifted,omitzero"`
}

// seenBy is the run that saw something.
type seenBy struct {
	At    time.Time `json:"at"`
	RunID string    `json:"run_id"`
}

type toolList struct {
	seenBy
	Profile string `json:"profile"`
	Schema  string `json:"schema"`
	Surface string `json:"surface"`
}

// counts reports whether a run says anything of the server, for a grade and a backtest alike.
func counts(kind store.Kind, run store.RunHead) bool {
	blocked := kind == store.MCP && run.Availability == availability.Blocked // which is about our address
	return !run.VantageFault && !blocked && (run.Outcome.Answered() || run.Outcome == store.Silent)
}

func (t *tally) addRun(kind store.Kind, run store.Run, excluded bool) error {
	t.Through = store.RunCursor{ObservedAt: run.ObservedAt, Seq: run.Seq}
	if !counts(kind, run.RunHead) {
		return nil
	}
	answered := run.Outcome.Answered()
	if t.LastProbe.IsZero() || store.DayOf(t.LastProbe) != store.DayOf(run.ObservedAt) {
		t.ArchiveDays++
	}
	t.LastProbe = run.ObservedAt
	if answered {
		t.Successful++
	}
	if excluded {
		return nil
	}

	t.Recent = string(run.Outcome) + t.Recent[:min(len(t.Recent), model.RecentProbes-1)]
	t.LastRunID = run.ID
	if answered {
		t.FirstSuccess, t.LastSuccess = cmp.Or(t.FirstSuccess, run.ObservedAt), run.ObservedAt
	}
	if t.DownSince = cmp.Or(t.DownSince, run.ObservedAt); run.Outcome == store.Qualified {
		t.EverQualified, t.DownSince = true, time.Time{}
	}
	if kind != store.MCP || !run.Signed() {
		return nil
	}
	var signed attest.Run
	if err := json.Unmarshal(run.Payload, &signed); err != nil {
		return fmt.Errorf("run %s: %w: %w", run.ID, store.ErrDamaged, err)
	}
	t.addChecks(signed.Checks, run)
	if signed.ProtocolRevision != nil {
		t.Revision = *signed.ProtocolRevision
	}
	if signed.SchemaFingerprint != nil && signed.SurfaceFingerprint != nil {
		t.addList(toolList{seenBy{run.ObservedAt, run.ID}, signed.ClientProfile, *signed.SchemaFingerprint, *signed.SurfaceFingerprint})
	}
	return nil
}

func (t *tally) addChecks(checks []attest.Check, run store.Run) {
	for _, c := range checks {
		state := check.State(c.State)
		switch id := check.ID(c.ID); {
		case id == check.TLSCertificate && state != check.Unverified:
			t.TLSValid = state == check.Verified
		case id == check.AuthMetadata && run.Outcome == store.Qualified && check.Execution(c.Execution) != check.Errored:
			t.AuthMetadata = state == check.Verified && fetchedMetadata(run, t.AuthMetadata)
		}
	}
}

// addList compares fingerprints rather than reading events, so that excluding a run with a stray
// list takes away both the change to it and the change back.
func (t *tally) addList(list toolList) {
	if t.ToolLists > 0 && list.Profile == t.LastList.Profile {
		if list.Surface != t.LastList.Surface {
			t.addChange(list.At)
		}
		if list.Schema != t.LastList.Schema && list.Surface != t.LastList.Surface {
			t.Drifted = list.seenBy
		}
	}
	t.ToolLists++
	t.LastList = list
}

func (t *tally) addEvent(event store.Event, excluded bool) {
	t.ThroughEvent = event.ID
	if excluded {
		return
	}
	kind := x402.ChangeKind(event.Kind)
	if kind == x402.PayeeChanged {
		t.PayeeChanged = seenBy{event.At, event.RunID}
	}
	if kind == x402.PayeeChanged || kind == x402.PriceChanged {
		t.addChange(event.At)
	}
}

func (t *tally) addChange(at time.Time) {
	day := store.DayOf(at)
	t.ChangeDays = slices.DeleteFunc(t.ChangeDays, func(d store.Day) bool { return d == day || d <= day-model.StabilityDays })
	t.ChangeDays = append(t.ChangeDays, day)
}
