package observation

import (
	"net/url"
	"slices"
)

// Exchange is one request and what came of it. A request that the budget did
// not allow is recorded too, with its Failure.
type Exchange struct {
	Step      Step      `json:"step"`
	Transport Transport `json:"transport,omitempty"`
	// URL has no query values. For a message sent over HTTP+SSE it is the
	// stream's, since the address to post to holds the session id.
	URL string `json:"url,omitempty"`
	// ID is the JSON-RPC request's id.
	ID int `json:"id,omitempty"`
	// Revision is the protocol revision that a handshake offered.
	Revision  string     `json:"revision,omitempty"`
	Redirects []Redirect `json:"redirects,omitempty"`
	// Supplementary marks a request for prompts or resource templates, or one made under initialize
	// after 2026-07-28 had worked. It tells what clients are shown, and nothing of how the server behaves.
	Supplementary bool `json:"supplementary,omitempty"`
	// Round counts the earlier readings of this list, which it supersedes.
	Round int `json:"round,omitempty"`

	// Status is the HTTP status after the redirects that were followed.
	Status int `json:"status,omitempty"`
	// Challenges are the WWW-Authenticate headers of a 401 or 403.
	Challenges []string `json:"challenges,omitempty"`
	// RetryAfter is the Retry-After header of a 429 or 503, in seconds.
	RetryAfter *int `json:"retry_after,omitempty"`
	// Millis is the time from sending the request to its answer, rounded up,
	// without connecting. It is zero if no answer came, for a supplementary request and for Close.
	Millis int `json:"ms,omitempty"`

	Content Content `json:"content,omitempty"`
	// Body is the digest of the JSON-RPC answer, without its framing, or of the
	// metadata document. Of any other reply only Content and Size are kept.
	Body string `json:"body,omitempty"`
	Size int    `json:"size,omitempty"`

	Failure Failure `json:"failure,omitempty"`
	// ExitCode is the status with which a stdio server ended before it answered.
	ExitCode int     `json:"exit_code,omitempty"`
	Quirks   []Quirk `json:"quirks,omitempty"`
}

// Throttled reports whether the reply asked the client to back off.
func (e *Exchange) Throttled() bool {
	return e.Status == 429 || e.Status == 503 && e.RetryAfter != nil
}

// Challenged reports whether the endpoint asked for credentials: with a 401, or
// with a 403 that has a challenge, which a firewall's has not.
func (e *Exchange) Challenged() bool {
	return !e.Step.IsMetadata() && e.Step != Close && (e.Status == 401 || e.Status == 403 && len(e.Challenges) > 0)
}

// Has reports whether the exchange showed the quirk.
func (e *Exchange) Has(q Quirk) bool { return slices.Contains(e.Quirks, q) }

// Step is what a request was for.
type Step string

// The steps.
const (
	Discover         Step = "discover"
	OpenStream       Step = "open_stream" // the GET of HTTP+SSE
	Initialize       Step = "initialize"
	Initialized      Step = "initialized"
	List             Step = "list"
	ListPrompts      Step = "list_prompts"
	ListTemplates    Step = "list_templates"
	Call             Step = "call"
	Resume           Step = "resume" // a GET for the answer to the exchange before it
	ResourceMetadata Step = "resource_metadata"
	ServerMetadata   Step = "server_metadata"
	Close            Step = "close"
)

// IsList reports whether the step reads a page of tools, prompts or resource templates.
func (s Step) IsList() bool { return s == List || s == ListPrompts || s == ListTemplates }

// IsMetadata reports whether the step fetches an auth document.
func (s Step) IsMetadata() bool { return s == ResourceMetadata || s == ServerMetadata }

// Content is what a reply's body was, judged by its bytes.
type Content string

// The kinds of content. An empty body has none.
const (
	JSON        Content = "json"
	EventStream Content = "event-stream"
	HTML        Content = "html"
	Text        Content = "text"
)

// Failure is why an exchange has no complete answer.
type Failure string

// Failures to connect.
const (
	AddressRefused   Failure = "address_refused" // by our address policy
	LocalFault       Failure = "local_fault"
	DNSFailed        Failure = "dns_failed"
	ConnectionFailed Failure = "connection_failed"
	TLSFailed        Failure = "tls_failed"
)

// Failures of a request that was sent.
const (
	Timeout            Failure = "timeout"
	ConnectionLost     Failure = "connection_lost"
	NotHTTP            Failure = "not_http"
	ProcessExited      Failure = "process_exited"
	NoAnswer           Failure = "no_answer" // accepted, and then never answered
	UnreadableEncoding Failure = "unreadable_encoding"
	LengthFraming      Failure = "content_length_framing" // on stdio, where messages are lines
	SessionLost        Failure = "session_lost"
	OtherOrigin        Failure = "other_origin" // the next address is off the origin
	RedirectUnfollowed Failure = "redirect_not_followed"
)

// Limits of the probe's budget.
const (
	TooManyRedirects Failure = "too_many_redirects"
	TooManyRequests  Failure = "too_many_requests"
	TooManyPages     Failure = "too_many_pages"
	TooManyTools     Failure = "too_many_tools"
	TooLarge         Failure = "too_large"
	TooDeep          Failure = "too_deep"
)

// Quirk is something about a reply that its kept body does not show.
type Quirk string

// The quirks.
const (
	WrongContentType  Quirk = "wrong_content_type"
	ByteOrderMark     Quirk = "byte_order_mark"
	InvalidJSON       Quirk = "invalid_json"
	NotUTF8           Quirk = "not_utf8"
	WrongLength       Quirk = "wrong_content_length" // of a compressed reply
	UnterminatedEvent Quirk = "unterminated_event"
	UnusualEventName  Quirk = "unusual_event_name"
	EndpointOnPost    Quirk = "endpoint_on_post"
	StrayOutput       Quirk = "stray_output"
	RenamedChallenge  Quirk = "renamed_challenge"
	SecretEchoed      Quirk = "secret_echoed"
	BotChallenge      Quirk = "bot_challenge"
	AsksForKey        Quirk = "asks_for_key"    // a refusal other than 401 that speaks of credentials
	SpeaksOfLimit     Quirk = "speaks_of_limit" // a refusal other than 429 that speaks of a rate limit or quota
)

// Redirect is one hop. Its URLs have no query values; To is empty if the
// Location header was not a usable http or https URL.
type Redirect struct {
	Status   int    `json:"status"`
	From     string `json:"from"`
	To       string `json:"to"`
	Followed bool   `json:"followed"`
}

// Upgrades reports whether the hop goes from http to https on the same host.
func (r Redirect) Upgrades() bool {
	from, to := parse(r.From), parse(r.To)
	return from.Scheme == "http" && to.Scheme == "https" && from.Hostname() == to.Hostname()
}

// Downgrades reports whether the hop goes from https to http.
func (r Redirect) Downgrades() bool {
	return parse(r.From).Scheme == "https" && parse(r.To).Scheme == "http"
}

// LeavesOrigin reports whether the hop goes to another scheme, host or port,
// an upgrade aside.
func (r Redirect) LeavesOrigin() bool {
	from, to := parse(r.From), parse(r.To)
	return r.To != "" && (from.Scheme != to.Scheme || from.Host != to.Host) && !r.Upgrades()
}

func parse(recorded string) *url.URL {
	u, err := url.Parse(recorded)
	if err != nil {
		return &url.URL{}
	}
	return u
}

func hostname(recorded string) string { return parse(recorded).Hostname() }
