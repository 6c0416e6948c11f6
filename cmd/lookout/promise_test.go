package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcplookout/lookout/internal/audit"
	"github.com/mcplookout/lookout/internal/backup"
	"github.com/mcplookout/lookout/internal/fsck"
	"github.com/mcplookout/lookout/internal/keyring"
	"github.com/mcplookout/lookout/internal/monitor"
	"github.com/mcplookout/lookout/internal/promise"
	"github.com/mcplookout/lookout/internal/replay"
	"github.com/mcplookout/lookout/internal/report"
	"github.com/mcplookout/lookout/internal/score"
	"github.com/mcplookout/lookout/internal/setup"
	"github.com/mcplookout/lookout/internal/terminal"
	"github.com/mcplookout/lookout/internal/tracking"
	"github.com/mcplookout/lookout/keys"
)

func TestPromisedCommandsAndFlags(t *testing.T) {
	var facts []string
	eachCommand(func(name string, cmd *cobra.Command) {
		for count := range 4 {
			if cmd.ValidateArgs(make([]string, count)) == nil {
				facts = append(facts, fmt.Sprintf("%s takes arguments: %d", name, count))
			}
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			path := name + " --" + flag.Name
			line := fmt.Sprintf("%s is %s, by default %q", path, flag.Value.Type(), flag.DefValue)
			if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
				line += ", and required"
			}
			facts = append(facts, line)
			if flag.Shorthand != "" {
				facts = append(facts, path+" is also -"+flag.Shorthand)
			}
			for _, variable := range variablesOf(cmd, flag) {
				facts = append(facts, path+" reads "+variable)
			}
		})
	})
	promise.Hold(t, "commands", facts)
}

func TestPromisedJSON(t *testing.T) {
	// These print what the HTTP API answers, which has a record of its own.
	views := []string{"report", "history", "search", "attestation", "score"}
	printed := map[string]*jsonschema.Schema{
		"approve":       report.SchemaOf[approval](),
		"audit":         report.SchemaOf[audit.Report](),
		"backup":        report.SchemaOf[backup.Summary](),
		"check":         report.SchemaOf[terminal.Look](),
		"check --x402":  report.SchemaOf[terminal.Challenge](),
		"copy":          report.SchemaOf[copied](),
		"correct":       report.SchemaOf[score.LoggedCorrection](),
		"diff":          report.SchemaOf[terminal.Comparison](),
		"fsck":          report.SchemaOf[fsck.Report](),
		"keys":          report.SchemaOf[keys.Document](),
		"keys revoke":   report.SchemaOf[keyring.Change](),
		"keys rotate":   report.SchemaOf[keyring.Change](),
		"list":          report.SchemaOf[listed](),
		"lock":          report.SchemaOf[audit.Report](),
		"monitor":       report.SchemaOf[monitor.Result](),
		"restore":       report.SchemaOf[backup.Summary](),
		"run":           report.SchemaOf[ran](),
		"score --list":  report.SchemaOf[score.Ranking](),
		"setup":         report.SchemaOf[setup.Result](),
		"sync":          report.SchemaOf[synced](),
		"track":         report.SchemaOf[tracking.Tracked](),
		"track --from":  report.SchemaOf[trackedFile](),
		"untrack":       report.SchemaOf[untracked](),
		"verify":        report.SchemaOf[replay.Result](),
		"check_mcps":    report.SchemaOf[report.Lookup](),
		"request_check": report.SchemaOf[report.Observation](),
	}
	eachCommand(func(name string, cmd *cobra.Command) {
		if cmd.Flags().Lookup("json") != nil && printed[name] == nil && !slices.Contains(views, name) {
			t.Errorf("lookout %s prints JSON that this test does not know", name)
		}
	})
	var facts []string
	for name, schema := range printed {
		facts = append(facts, promise.Output(name+" JSON", schema)...)
	}
	promise.Hold(t, "json", facts)
}

// synced is what sync prints: a member for each source that is on.
type synced struct {
	Registry registryResult `json:"registry,omitzero"`
	Bazaar   bazaarResult   `json:"bazaar,omitzero"`
	Base     baseResult     `json:"base,omitzero"`
	Enrich   enrichResult   `json:"enrich,omitzero"`
}

func eachCommand(visit func(name string, cmd *cobra.Command)) {
	for _, cmd := range descendants(newRootCommand(new(app))) {
		visit(strings.TrimPrefix(cmd.CommandPath(), "lookout "), cmd)
	}
}
