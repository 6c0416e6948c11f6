package compat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestEachRuleHasEvidence(t *testing.T) {
	for _, rule := range Rules() {
		if rule.ID == "" || rule.Description == "" || rule.Fix == "" || len(rule.Evidence()) == 0 {
			t.Errorf("%+v is not fully defined", rule)
		}
		for _, e := range rule.Evidence() {
			if e.Ran && e.Client.Version() == "" || !e.Ran && e.Source == "" {
				t.Errorf("%s has no evidence for %s", rule.ID, e.Client)
			}
		}
	}
}

func TestDocsAreCurrent(t *testing.T) {
	testbed.GeneratedPage(t, "compatibility-rules.md", "Who refuses what", renderRules())
}

func renderRules() string {
	names := func(who set, withVersion bool) string {
		var all []string
		for i, c := range clients {
			if who&(1<<i) != 0 && withVersion {
				all = append(all, c.name+" ("+c.version+")")
			} else if who&(1<<i) != 0 {
				all = append(all, c.name)
			}
		}
		return strings.Join(all, ", ")
	}
	var b strings.Builder
	fmt.Fprintf(&b, "These clients were run: %s.\n\n| Rule | When | Who can refuse it |\n|---|---|---|\n", names(tested, true))
	for _, rule := range Rules() {
		var cells []string
		for _, r := range rule.rows {
			who := names(r.who, false)
			switch {
			case r.source != ran:
				who += " (not run: " + r.source + ")"
			case r.who == tested:
				who = "All that were run"
			}
			cells = append(cells, who+": "+r.effect.Meaning()+".")
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", rule.ID, strings.NewReplacer(`\`, `\\`, "_", `\_`, "$", `\$`).Replace(rule.Description), strings.Join(cells, " "))
	}
	return b.String()
}
