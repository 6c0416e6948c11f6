package attest

// X402Run is what one unpaid cycle over an x402 host's resources found. It holds no score, and
// nothing from the server but addresses, amounts and short names.
type X402Run struct {
	RunID string `json:"run_id"`
	// EndpointURL is the host's origin.
	EndpointURL       string         `json:"endpoint_url"`
	ObservedAt        Time           `json:"observed_at"`
	Vantage           string         `json:"vantage"`
	Canonicalization  string         `json:"canonicalization"`
	SuiteVersion      string         `json:"suite_version"`
	SuiteCommit       *string        `json:"suite_commit"`
	SuiteDigest       string         `json:"suite_digest"`
	ObservationDigest string         `json:"observation_digest"`
	Manifest          string         `json:"manifest"`
	Resources         []X402Resource `json:"resources"`
	// VantageFault is as in [Run].
	VantageFault bool `json:"vantage_fault,omitempty"`
}

// X402Resource is one resource's answer in an [X402Run].
type X402Resource struct {
	URL            string      `json:"url"`
	Method         string      `json:"method"`
	StatusCode     *int        `json:"status_code"`
	LatencyMillis  *int        `json:"latency_ms"`
	ChallengeValid *bool       `json:"challenge_valid"`
	Reason         *string     `json:"reason"`
	Accepts        []X402Terms `json:"accepts"`
}

// X402Terms is one valid way to pay for an [X402Resource].
type X402Terms struct {
	Scheme  string `json:"scheme"`
	Network string `json:"network"`
	Asset   string `json:"asset"`
	PayTo   string `json:"pay_to"`
	Amount  string `json:"amount"`
	// Issuer and Tag are XRPL's.
	Issuer string `json:"issuer,omitempty"`
	Tag    string `json:"destination_tag,omitempty"`
}

// PayloadType returns [TypeX402Run].
func (X402Run) PayloadType() string { return TypeX402Run }
