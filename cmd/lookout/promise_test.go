package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcplookout/lookout/attest/monitor"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/client/setup"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/promise"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/fsck"
	"github.com/mcplookout/lookout/watch/track"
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
		"audit":         report.SchemaOf[lock.Report](),
		"backup":        report.SchemaOf[store.BackupSummary](),
		"check":         report.SchemaOf[term.Run](),
		"check --x402":  report.SchemaOf[term.Challenge](),
		"copy":          report.SchemaOf[copied](),
		"correct":       report.SchemaOf[score.LoggedCorrection](),
		"diff":          report.SchemaOf[term.Comparison](),
		"fsck":          report.SchemaOf[fsck.Report](),
		"keys":          report.SchemaOf[keys.Document](),
		"keys revoke":   report.SchemaOf[ring.Change](),
		"keys rotate":   report.SchemaOf[ring.Change](),
		"list":          report.SchemaOf[listed](),
		"lock":          report.SchemaOf[lock.Report](),
		"monitor":       report.SchemaOf[monitor.Result](),
		"restore":       report.SchemaOf[store.BackupSummary](),
		"run":           report.SchemaOf[ran](),
		"score --list":  report.SchemaOf[score.Ranking](),
		"setup":         report.SchemaOf[setup.Result](),
		"sync":          report.SchemaOf[synced](),
		"track":         report.SchemaOf[track.Tracked](),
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
