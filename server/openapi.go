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

// object is a part of an OpenAPI 3.1 document.
type object = map[string]any

// operation is one route. Its fields are OpenAPI's, less the responses.
type operation struct {
	// pattern is such as "GET /api/v1/report".
	pattern   string
	fields    object
	responses map[int]object
}

func contentOf[Body any]() object {
	return object{"application/json": object{"schema": report.SchemaOf[Body]()}}
}

func answerOf[View any](description string) object {
	return object{"description": description, "content": contentOf[View]()}
}

func parameter(name, description string, schema any) object {
	return object{"name": name, "in": "query", "description": description, "schema": schema}
}

func textParameter(name, description string, choices ...any) object {
	return parameter(name, description, &jsonschema.Schema{Type: "string", Enum: choices})
}

func limitParameter(usual, most int) object {
	return parameter("limit", "How many to give at most.", object{"type": "integer", "minimum": 1, "maximum": most, "default": usual})
}

// view describes a GET of one of the views that the tools answer with.
func view[View any](name, summary string, parameters ...object) operation {
	return operation{"GET /api/v1/" + name, object{"operationId": name, "summary": summary, "parameters": append([]object{}, parameters...)}, map[int]object{
		http.StatusOK:          answerOf[View]("The answer, with an ETag."),
		http.StatusNotModified: {"description": "It still has the ETag that If-None-Match gave."},
	}}
}

func operations() []operation {
	target := textParameter("target", "A ref, an endpoint's URL, a domain or a bare name.")
	target["required"] = true
	cursor := textParameter("cursor", "The next_cursor of the page before.")
	runID := textParameter("run_id", "A run_id from a report or a history. By default, the latest run.")
	bundle := view[replay.Bundle]("bundle", "One signed run with all that is needed to verify and replay it offline.", target, runID)
	bundle.responses[http.StatusNotFound] = answerOf[apiError]("The target is unknown or ambiguous, or has no such signed run.")
	return append(claimOperations(target),
		view[report.Report]("report", "The checks, fingerprints, tools, listing and baseline, as get_mcp_report gives them.", target, cursor,
			textParameter("tool", `One tool in full, by its name or by its position as in "#3".`)),
		view[report.History]("history", "What changed, newest first, as get_mcp_history gives it.", target, limitParameter(report.DefaultEvents, report.MaxEvents), cursor),
		view[report.RunList]("runs", "Every run, newest first.", target, limitParameter(report.DefaultEvents, report.MaxRuns), cursor),
		view[report.Attestation]("attestation", "A run's envelope and log proof, as get_attestation gives them.", target, runID),
		bundle,
		view[score.Answer]("score", "The scorecard, as get_score gives it. No other route returns a score.", target,
			textParameter("model", "One model. By default, both.", model.GradeVersion, model.TrustVersion)),
		view[score.Published]("backtest", "How the listings of each grade fared afterwards, signed and with its log proof.",
			textParameter("quarter", "Such as 2027-Q1. By default, the latest.")),
		view[score.Cohorts]("cohorts", "Kaplan-Meier curves by kind and month of first listing."),
		view[report.Search]("search", "Listings by relevance and then recency, as search_mcps gives them.",
			textParameter("query", "Words of a name, an address, a tool's name or a description. It may be left out if a filter is given."),
			textParameter("transport", "The transport that was last seen.", "streamable-http", "sse", "stdio"),
			textParameter("protocol_revision", "The revision that was last seen, such as 2025-11-25."),
			parameter("auth_required", "Whether it last asked for credentials.", object{"type": "boolean"}),
			limitParameter(report.DefaultHits, report.MaxHits)),
	)
}

// apiText takes its schemas from the types that the routes encode.
var apiText = sync.OnceValues(func() ([]byte, error) {
	const description = "What was seen at MCP servers and x402 endpoints, when, and what has changed. " +
		"An unknown or ambiguous target is an answer with that status, and no error. What is unknown is null. " +
		"Refs, URLs and fields named untrusted_… are untrusted text. Later versions may add fields, and values of status, kind, reason and the like."
	paths := map[string]object{}
	for _, o := range operations() {
		o.responses[http.StatusBadRequest] = answerOf[apiError]("The request cannot be answered as it was put.")
		o.responses[http.StatusTooManyRequests] = answerOf[apiError]("The client is over the rate limit; see Retry-After.")
		o.responses[http.StatusServiceUnavailable] = answerOf[apiError]("Lookout is busy, or could not answer through a fault of its own; see Retry-After.")
		if o.fields["requestBody"] != nil {
			o.responses[http.StatusRequestEntityTooLarge] = answerOf[apiError]("The body is over 256 KiB.")
		}
		method, path, _ := strings.Cut(o.pattern, " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		o.fields["responses"], paths[path][strings.ToLower(method)] = o.responses, o.fields
	}
	return json.MarshalIndent(object{
		"openapi": "3.1.0", "info": object{"title": "Lookout", "version": "1", "description": description}, "paths": paths,
		"components": object{"securitySchemes": object{claimSecret: object{
			"type": "http", "scheme": "bearer", "description": "The secret that was given, once, when the claim was asked for.",
		}}},
	}, "", " ")
})

func openAPI(context.Context, url.Values) (any, error) {
	text, err := apiText()
	return verbatim{"application/json", text}, err
}
