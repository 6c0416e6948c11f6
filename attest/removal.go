package attest

// The actions of a [Removal].
const (
	Prune  = "prune"
	Forget = "forget"
)

// Removal records that the operator removed something from the archive. It names no endpoint.
type Removal struct {
	// ObservedAt is the time at which the removal began.
	ObservedAt Time   `json:"observed_at"`
	Action     string `json:"action"`
	// Before is set for a prune: runs from before then may lack their observations and bodies.
	Before *Time `json:"before,omitempty"`
	// Leaves is set for a forget: so many of the log's leaves have lost their statements.
	Leaves *int64 `json:"leaves,omitempty"`
}

// PayloadType returns [TypeRemoval].
func (Removal) PayloadType() string { return TypeRemoval }
