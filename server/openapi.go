package server

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/model"
)

// The types below are the part of OpenAPI 3.1 that the API needs.

type apiDocument struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	} `json:"info"`
	// Paths holds the operations by path and then by method, in lower case.
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		SecuritySchemes map[string]securityScheme `json:"securitySchemes"`
	} `json:"components"`
}

type operation struct {
	// pattern is the route's, such as "GET /api/v1/report".
	pattern    string
	ID         string                `json:"operationId"`
	Summary    string                `json:"summary"`
	Parameters []parameter           `json:"parameters,omitempty"`
	Body       *requestBody          `json:"requestBody,omitempty"`
	Security   []map[string][]string `json:"security,omitempty"`
	Responses  map[int]answer        `json:"responses"`
}

type parameter struct {
	Name        string             `json:"name"`
	In          string             `json:"in"`
	Description string             `json:"description"`
	Required    bool               `json:"required,omitempty"`
	Schema      *jsonschema.Schema `json:"schema"`
}

type answer struct {
	Description string             `json:"description"`
	Content     map[string]content `json:"content,omitempty"`
}

type content struct {
	Schema *jsonschema.Schema `json:"schema"`
}

func answerOf[View any](description string) answer {
	return answer{description, map[string]content{"application/json": {report.SchemaOf[View]()}}}
}

func textParameter(name, description string, choices ...any) parameter {
	return parameter{Name: name, In: "query", Description: description, Schema: &jsonschema.Schema{Type: "string", Enum: choices}}
}

func limitParameter(usual, most int) parameter {
	byDefault, _ := json.Marshal(usual) // a number cannot fail
	return parameter{Name: "limit", In: "query", Description: "How many to give at most.",
		Schema: &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(most)), Default: byDefault}}
}

// view describes a GET of one of the views that the tools answer with.
func view[View any](name, summary string, parameters ...parameter) operation {
	return operation{pattern: "GET /api/v1/" + name, ID: name, Summary: summary, Parameters: parameters, Responses: map[int]answer{
		http.StatusOK:          answerOf[View]("The answer, with an ETag."),
		http.StatusNotModified: {Description: "It still has the ETag that If-None-Match gave."},
	}}
}

func operations() []operation {
	target := textParameter("target", "A ref, an endpoint's URL, a domain or a bare name.")
	target.Required = true
	cursor := textParameter("cursor", "The next_cursor of the page before.")
	runID := textParameter("run_id", "A run_id from a report or a history. By default, the latest run.")
	bundle := view[replay.Bundle]("bundle", "One signed run with all that is needed to verify and replay it offline.", target, runID)
	bundle.Responses[http.StatusNotFound] = answerOf[apiError]("The target is unknown or ambiguous, or has no such signed run.")
	return append(claimOperations(target),
		view[report.Report]("report", "The checks, fingerprints, tools, listing and baseline, as get_mcp_report gives them.", target, cursor,
			textParameter("tool", `One tool in full, by its name or by its position as in "#3".`)),
		view[report.History]("history", "What changed, newest first, as get_mcp_history gives it.", target, limitParameter(report.DefaultEvents, report.MaxEvents), cursor),
		view[report.Attestation]("attestation", "A run's envelope and log proof, as get_attestation gives them.", target, runID),
		bundle,
		view[score.Answer]("score", "The scorecard, as get_score gives it. No other route returns a score.", target,
			textParameter("model", "One model. By default, both.", model.GradeVersion, model.TrustVersion)),
		view[report.Search]("search", "Listings by relevance and then recency, as search_mcps gives them.",
			textParameter("query", "Words of a name, an address, a tool's name or a description. It may be left out if a filter is given."),
			textParameter("transport", "The transport that was last seen.", "streamable-http", "sse"),
			textParameter("protocol_revision", "The revision that was last seen, such as 2025-11-25."),
			parameter{Name: "auth_required", In: "query", Description: "Whether it last asked for credentials.", Schema: &jsonschema.Schema{Type: "boolean"}},
			limitParameter(report.DefaultHits, report.MaxHits)),
	)
}

// apiText takes its schemas from the types that the routes encode.
var apiText = sync.OnceValues(func() ([]byte, error) {
	document := apiDocument{OpenAPI: "3.1.0", Paths: map[string]map[string]operation{}}
	document.Info.Title, document.Info.Version = "Lookout", "1"
	document.Info.Description = "What was seen at MCP servers and x402 endpoints, when, and what has changed. " +
		"An unknown or ambiguous target is an answer with that status, and no error. What is unknown is null. " +
		"Refs, URLs and fields named untrusted_… are untrusted text. Later versions may add fields, and values of status, kind, reason and the like."
	document.Components.SecuritySchemes = securitySchemes()
	for _, o := range operations() {
		o.Responses[http.StatusBadRequest] = answerOf[apiError]("The request cannot be answered as it was put.")
		o.Responses[http.StatusTooManyRequests] = answerOf[apiError]("The client is over the rate limit; see Retry-After.")
		o.Responses[http.StatusServiceUnavailable] = answerOf[apiError]("Lookout is busy, or could not answer through a fault of its own; see Retry-After.")
		if o.Body != nil {
			o.Responses[http.StatusRequestEntityTooLarge] = answerOf[apiError]("The body is over 256 KiB.")
		}
		method, path, _ := strings.Cut(o.pattern, " ")
		if document.Paths[path] == nil {
			document.Paths[path] = map[string]operation{}
		}
		document.Paths[path][strings.ToLower(method)] = o
	}
	return json.MarshalIndent(document, "", " ")
})

func openAPI(context.Context, url.Values) (any, error) {
	text, err := apiText()
	return verbatim{"application/json", text}, err
}
