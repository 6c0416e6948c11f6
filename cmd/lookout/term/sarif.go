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

// sarifReport gathers what one command found, for code scanning.
type sarifReport struct {
	rules                  []sarifRule
	results, notifications []sarifResult
	occurrences            map[string]int
}

// add takes a result with the title of its rule. Its identity must stay the same when lines move.
func (r *sarifReport) add(title, identity string, result sarifResult) {
	// Code scanning takes results with one hash for one alert, and by default hashes their line.
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", result.RuleID, result.Locations[0].PhysicalLocation.ArtifactLocation.URI, identity))
	short := hex.EncodeToString(hash[:8])
	if r.occurrences == nil {
		r.occurrences = map[string]int{}
	}
	r.occurrences[short]++
	result.PartialFingerprints = map[string]string{"primaryLocationLineHash": fmt.Sprintf("%s:%d", short, r.occurrences[short])}
	if rule := (sarifRule{result.RuleID, sarifText{title}}); !slices.Contains(r.rules, rule) {
		r.rules = append(r.rules, rule)
	}
	r.results = append(r.results, result)
}

// notify adds something that should raise no alert.
func (r *sarifReport) notify(message string, locations []sarifLocation) {
	r.notifications = append(r.notifications, sarifResult{Level: "note", Message: plainText(text.Line(message, maxText)), Locations: locations})
}

func (r *sarifReport) write(w io.Writer, exitStatus int) error {
	run := sarifRun{
		Invocations: []sarifInvocation{{ExecutionSuccessful: exitStatus != 2, ExitCode: exitStatus, Notifications: r.notifications}},
		Results:     append([]sarifResult{}, r.results...),
	}
	run.Tool.Driver = sarifDriver{Name: "Lookout", Version: suite.BuildVersion(), Rules: append([]sarifRule{}, r.rules...)}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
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
