package term

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/text"
)

const configUnreadable = "config_unreadable"

// The part of SARIF 2.1.0 that is written.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool          `json:"executionSuccessful"`
		ExitCode            int           `json:"exitCode"`
		Notifications       []sarifResult `json:"toolExecutionNotifications,omitempty"`
	}
	// sarifResult without a rule is also a notification.
	sarifResult struct {
		RuleID              string            `json:"ruleId,omitempty"`
		Level               string            `json:"level"`
		Message             sarifText         `json:"message"`
		Locations           []sarifLocation   `json:"locations"`
		PartialFingerprints map[string]string `json:"partialFingerprints,omitempty"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		PhysicalLocation struct {
			ArtifactLocation struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// AuditSARIF writes an audit for code scanning, with each result on its config's line. prefix is the
// project's path within its repository, from whose root code scanning looks for files.
func AuditSARIF(w io.Writer, r *lock.Report, prefix string) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "Lookout", Version: suite.BuildVersion(), Rules: []sarifRule{}}
	occurrences := map[string]int{}
	add := func(title, identity string, result sarifResult) {
		// Code scanning takes results with one hash for one alert, and by default hashes the config's line.
		hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", result.RuleID, result.Locations[0].PhysicalLocation.ArtifactLocation.URI, identity))
		short := hex.EncodeToString(hash[:8])
		occurrences[short]++
		result.PartialFingerprints = map[string]string{"primaryLocationLineHash": fmt.Sprintf("%s:%d", short, occurrences[short])}
		rule := sarifRule{result.RuleID, sarifText{title}}
		if !slices.Contains(run.Tool.Driver.Rules, rule) {
			run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
		}
		run.Results = append(run.Results, result)
	}
	invocation := sarifInvocation{ExecutionSuccessful: r.ExitStatus != 2, ExitCode: r.ExitStatus}
	for _, problem := range r.Problems {
		add("A config could not be read", "", sarifResult{RuleID: configUnreadable, Level: "error", Message: plainText(problem.Error()),
			Locations: locate(prefix, lock.Source{File: problem.File, Line: problem.Line})})
	}
	for _, server := range r.Servers {
		if server.Status == lock.Skipped {
			invocation.Notifications = append(invocation.Notifications, sarifResult{Level: "note",
				Message: plainText(text.Line(server.Name+" was skipped: "+server.Message, maxText)), Locations: locate(prefix, server.Sources...)})
		}
		for _, f := range server.Findings {
			if f.Effect == lock.Excepted {
				continue // Code scanning ignores suppressions, and would raise an alert.
			}
			// Code scanning shows only a result's first location, so each config gets its own.
			result := resultOf(server, f)
			for _, source := range server.Sources {
				result.Locations = locate(prefix, source)
				add(lock.RuleTitle(f.Rule), identityOf(server, f), result)
			}
		}
	}
	run.Invocations = []sarifInvocation{invocation}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// identityOf stays the same when a config's lines move.
func identityOf(server lock.Server, f lock.Finding) string {
	if c := f.Change; c != nil {
		return fmt.Sprintf("%q %q %q %q %q %s", server.Name, c.Part, c.Handshake, c.Tool, c.Path, c.After)
	}
	return fmt.Sprintf("%q %q %q", server.Name, f.Before, f.After)
}

func resultOf(server lock.Server, f lock.Finding) sarifResult {
	alone := lock.Server{Findings: []lock.Finding{f}}
	if f.Change != nil {
		alone.Observatory = server.Observatory
	}
	var shown strings.Builder
	findings(New(&shown), alone)

	result := sarifResult{
		RuleID: f.Rule, Level: "note",
		Message: plainText(text.Line(server.Name, maxServerName) + ": " + text.Line(shown.String(), 4*maxText)),
	}
	switch f.Effect {
	case lock.Fails:
		result.Level = "error"
	case lock.Incomplete:
		result.Level = "warning"
	}
	return result
}

// plainText escapes what SARIF gives a meaning in a message: [text](link) and {0}.
func plainText(text string) sarifText {
	return sarifText{strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(text)}
}

func locate(prefix string, sources ...lock.Source) []sarifLocation {
	locations := make([]sarifLocation, len(sources))
	for i, source := range sources {
		u := url.URL{Path: path.Join(prefix, source.File)}
		if strings.HasPrefix(source.File, "~/") {
			u.Path = source.File
		} else if strings.HasPrefix(source.File, "/") || strings.Index(source.File, ":/") == 1 {
			u = url.URL{Scheme: "file", Path: path.Join("/", source.File)}
		}
		locations[i].PhysicalLocation.ArtifactLocation.URI = u.String()
		locations[i].PhysicalLocation.Region.StartLine = max(source.Line, 1)
	}
	return locations
}
