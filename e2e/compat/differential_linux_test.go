package compat

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/clients"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/compat"
)

func sdks() map[compat.Client]oracle {
	return map[compat.Client]oracle{compat.TypeScript1: typeScript("1"), compat.TypeScript2: typeScript("2"), compat.Python: python, compat.Go: goSDK}
}

func everyClient() map[compat.Client]oracle {
	all := sdks()
	for _, c := range []clients.Client{clients.ClaudeCode, clients.Codex, clients.Gemini, clients.OpenCode} {
		all[compat.Client(c)] = agent(c)
	}
	return all
}

func TestSDKsLoadWhatIsPredicted(t *testing.T) {
	if harness.Isolated(t) {
		t.Run("cases", func(t *testing.T) { compareCases(t, sdks()) })
		t.Run("mutations", func(t *testing.T) { compare(t, sdks(), mutations(t, 1, 60)) })
	}
}

func TestEveryClientLoadsWhatIsPredicted(t *testing.T) {
	clients.Require(t)
	if harness.Isolated(t) {
		t.Run("cases", func(t *testing.T) { compareCases(t, everyClient()) })
		t.Run("mutations", func(t *testing.T) { compare(t, everyClient(), mutations(t, 2, 600)) })
		t.Run("real lists", func(t *testing.T) { compare(t, everyClient(), realLists(t)) })
	}
}

// compareCases also holds each rule to its claim of which clients were run.
func compareCases(t *testing.T, oracles map[compat.Client]oracle) {
	servers := cases(t, "testdata/cases.txt")
	shown := map[string][]compat.Refusal{}
	for i, report := range compare(t, oracles, servers) {
		s, state := servers[i], report.Result(check.ClientCompatibility).State
		found := slices.ContainsFunc(report.Incompatible, func(f compat.Finding) bool { return f.Rule == s.rule })
		if s.rule == "none" && state != check.Verified || s.rule != "none" && (!found || state != check.ObservedRisk) {
			t.Errorf("%s: %s, with %v", s.about, state, report.Incompatible)
		}
		for _, f := range report.Incompatible {
			shown[f.Rule] = append(shown[f.Rule], f.Refusals...)
		}
	}
	for _, rule := range compat.Rules() {
		for _, evidence := range rule.Evidence() {
			if !slices.Contains(shown[rule.ID], evidence.Refusal) {
				t.Errorf("no case shows %s in %s", rule.ID, evidence.Client)
			}
		}
	}
}

func compare(t *testing.T, oracles map[compat.Client]oracle, servers []*server) []check.Report {
	serve(t, servers)
	reports, urls, whole := make([]check.Report, len(servers)), make([]string, len(servers)), 0
	for i, s := range servers {
		reports[i], urls[i] = check.Run(testbed.Must(probe.Run(t.Context(), probe.Options{URL: s.url, Trusted: true})), nil), s.url
		if predictsAll(reports[i]) {
			whole++
		}
	}
	if t.Logf("%d of %d lists have a whole prediction", whole, len(servers)); whole < len(servers)*9/10 {
		t.Error("that is too few to show anything")
	}
	for _, client := range slices.Sorted(maps.Keys(oracles)) {
		t.Run(string(client), func(t *testing.T) {
			text, log := oracles[client](t, urls)
			loaded, losing := map[string]bool{}, 0
			for _, found := range regexp.MustCompile(`zq\d+x\d+qz`).FindAllString(text, -1) {
				loaded[found] = true
			}
			for i, s := range servers {
				lost, namesakes := predicted(reports[i], client, len(s.tools))
				var wronglyAccused, unexplained []int
				for j, tool := range s.tools {
					sent := string(testbed.Must(json.Marshal(tool)))
					switch marked := strings.Contains(sent, mark(i, j)); {
					case strings.Contains(sent, `"visibility":["app"]`): // it asks to be kept from the model
					case lost[j] && loaded[mark(i, j)]:
						wronglyAccused = append(wronglyAccused, j)
					case !lost[j] && !loaded[mark(i, j)] && marked:
						unexplained = append(unexplained, j)
					}
				}
				if len(wronglyAccused) > 0 || predictsAll(reports[i]) && len(unexplained) != namesakes {
					t.Errorf("%s\nloaded against the prediction: %v; lost: %v, of which %d as namesakes\n%s", s.about, wronglyAccused, unexplained, namesakes,
						regexp.MustCompile(regexp.QuoteMeta(s.url)+".*").FindString(log))
				}
				if namesakes > 0 || slices.Contains(lost, true) {
					losing++
				}
			}
			t.Logf("it loses tools of %d lists", losing)
		})
	}
	return reports
}

// predictsAll is false without a list, and where findings were left out.
func predictsAll(report check.Report) bool {
	return report.List != nil && report.IncompatibleCount == len(report.Incompatible)
}

// predicted gives the tools that a client loses, and how many more it loses to their namesakes.
func predicted(report check.Report, client compat.Client, tools int) (lost []bool, namesakes int) {
	lost = make([]bool, tools)
	for _, f := range report.Incompatible {
		for _, refusal := range f.Refusals {
			switch {
			case refusal.Client != client:
			case refusal.Effect == compat.NamesakeHidden:
				namesakes++
			case refusal.Effect == compat.ToolDropped:
				lost[testbed.Must(strconv.Atoi(f.Path[len("tools["):strings.IndexByte(f.Path, ']')]))] = true
			default:
				return slices.Repeat([]bool{true}, tools), 0
			}
		}
	}
	return lost, namesakes
}
