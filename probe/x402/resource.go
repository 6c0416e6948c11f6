package x402

import (
	"net/http"
	"net/url"
)

// Resource is something that a host sells, and how to ask for it.
type Resource struct {
	// URL is normalised. Its path may hold placeholders such as :id.
	URL    string `json:"url"`
	Method string `json:"method"`
	// MethodGuessed says that the resource is a bare origin, or comes from a manifest or catalogue that gave no method.
	MethodGuessed bool `json:"method_guessed,omitempty"`
	// Tool names the MCP tool whose call is what is sold.
	Tool string `json:"tool,omitempty"`
	// Query and Path are the listing's example parameters.
	Query url.Values        `json:"query,omitempty"`
	Path  map[string]string `json:"path,omitempty"`
	// DeclaresInput says that the listing describes a request body.
	DeclaresInput bool `json:"declares_input,omitempty"`
}

// Unprobed says why the resource is never probed, and is empty if it can be.
func (r Resource) Unprobed() string {
	switch {
	case r.Tool != "":
		return "Its terms show only when the MCP tool is called, and Lookout calls no tool."
	case r.Method != http.MethodGet && r.Method != http.MethodPost:
		return "Its declared method is neither GET nor POST, and Lookout sends no other."
	}
	return ""
}
