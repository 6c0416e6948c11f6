package model

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestWorkedExamples(t *testing.T) {
	text, err := os.ReadFile(testbed.Data(t, "scores/examples.json"))
	if err != nil {
		t.Fatal(err)
	}
	var examples []struct {
		Name     string
		Evidence json.RawMessage
		Expected map[string]json.RawMessage
	}
	if err := json.Unmarshal(text, &examples); err != nil || len(examples) == 0 {
		t.Fatalf("%d examples, %v", len(examples), err)
	}
	for _, example := range examples {
		t.Run(example.Name, func(t *testing.T) {
			got := fieldsOf(recompute(t, example.Evidence))
			for field, want := range example.Expected {
				if string(got[field]) != string(want) {
					t.Errorf("%s is %s, want %s", field, got[field], want)
				}
			}
		})
	}
}

// flawless is evidence that scores 1000.
func flawless(kind Kind) GradeEvidence {
	return GradeEvidence{Kind: kind, ArchiveDays: 400, Successful: 800, Measures: &Measures{
		EverQualified: true, Recent: strings.Repeat("Q", 60), SurvivalDays: 400, AgeDays: new(400.0), Identity: signals(),
		TermsValid: true, InflowUSDC: 5000, Payers: 100,
	}}
}

func TestCaps(t *testing.T) {
	latest := func(probes string) func(*Measures) { return func(m *Measures) { m.Recent = probes + m.Recent } }
	tested := map[string]bool{}
	for name, c := range map[string]struct {
		kind   Kind
		change func(*Measures)
		caps   []string
		limit  int
	}{
		"flawless":                    {X402, func(*Measures) {}, nil, 0},
		"two silent":                  {X402, latest("SS"), nil, 0},
		"three silent":                {X402, latest("SSS"), []string{"silent_3"}, 399},
		"six silent":                  {X402, latest("SSSSSS"), []string{"silent_3"}, 399},
		"seven silent":                {X402, latest("SSSSSSS"), []string{"silent_7", "silent_3"}, 399},
		"recovered":                   {X402, latest("QSSSSSSS"), nil, 0},
		"silence broken by a refusal": {X402, latest("SSRS"), nil, 0},
		"gone":                        {X402, func(m *Measures) { m.Gone = true }, []string{"gone"}, 399},
		"MCP misses one":              {MCP, latest("S"), nil, 0},
		"MCP misses two":              {MCP, latest("RS"), []string{"not_answering"}, 399},
		"MCP with a single probe":     {MCP, func(m *Measures) { m.Recent = "S" }, nil, 0},
		"never qualified":             {X402, func(m *Measures) { m.EverQualified, m.Recent = false, "RRR" }, []string{"never_qualified"}, 549},
		"payee changed today":         {X402, func(m *Measures) { m.PayeeChangedDaysAgo = new(0.0) }, []string{"payee_changed"}, 549},
		"payee changed 59 days ago":   {X402, func(m *Measures) { m.PayeeChangedDaysAgo = new(59.0) }, []string{"payee_changed"}, 549},
		"payee changed 60 days ago":   {X402, func(m *Measures) { m.PayeeChangedDaysAgo = new(60.0) }, nil, 0},
		"the lowest of two":           {X402, func(m *Measures) { m.Gone, m.PayeeChangedDaysAgo = true, new(1.0) }, []string{"gone", "payee_changed"}, 399},
	} {
		evidence := flawless(c.kind)
		c.change(evidence.Measures)
		result := Grade(evidence)
		var caps []string
		for _, applied := range result.Caps {
			caps, tested[applied.ID] = append(caps, applied.ID), true
		}
		want := *result.Uncapped
		if c.limit > 0 {
			want = c.limit
		}
		if !slices.Equal(caps, c.caps) || *result.Score != want || *result.Uncapped <= 549 {
			t.Errorf("%s: caps %v, score %d of %d; want %v and %d", name, caps, *result.Score, *result.Uncapped, c.caps, want)
		}
	}
	for _, rule := range capRules() {
		if !tested[rule.ID] {
			t.Errorf("no case for the cap %s", rule.ID)
		}
	}
}

func TestFloorAndConfidence(t *testing.T) {
	for _, c := range []struct {
		days, successful  int
		grade, confidence string
		missing           []string
	}{
		{0, 0, "NR", "low", []string{"7 more archive days", "3 more successful observations"}},
		{6, 3, "NR", "medium", []string{"1 more archive day"}},
		{7, 2, "NR", "low", []string{"1 more successful observation"}},
		{6, 500, "NR", "high", []string{"1 more archive day"}},
		{7, 3, "A", "medium", nil},
		{7, 30, "A", "medium", nil},
		{7, 31, "A", "high", nil},
	} {
		evidence := flawless(MCP)
		evidence.ArchiveDays, evidence.Successful = c.days, c.successful
		got := Grade(evidence)
		if got.Grade != c.grade || got.Confidence != c.confidence || !slices.Equal(got.Missing, c.missing) {
			t.Errorf("%d days, %d successful: %s, %s, missing %q", c.days, c.successful, got.Grade, got.Confidence, got.Missing)
		}
	}
}

func TestBands(t *testing.T) {
	for score, want := range map[int]string{1000: "A", 850: "A", 849: "B", 700: "B", 699: "C", 550: "C", 549: "D", 400: "D", 399: "E", 0: "E"} {
		if got := Letter(score); got != want {
			t.Errorf("%d is %s, want %s", score, got, want)
		}
	}
}

func TestHalvesRoundUp(t *testing.T) {
	evidence := flawless(MCP)
	evidence.Identity = []string{SignalDocs} // 400 + 250 + 200 + 37.5
	if got := *Grade(evidence).Score; got != 888 {
		t.Errorf("887.5 became %d", got)
	}
	evidence.Identity = []string{SignalDocs, SignalDomain, SignalArtifact, SignalDocs}
	if got := *Grade(evidence).Score; got != 963 {
		t.Errorf("962.5 became %d", got)
	}
}

func TestInflowIsCutAtItsEdges(t *testing.T) {
	for _, c := range []struct {
		payers int
		share  float64
		shared bool
		want   float64
	}{
		{50, 0.8, false, 88}, {50, 0.81, false, 47.36}, {50, 0, true, 51}, {3, 0.4, false, 77.81}, {2, 0.5, false, 43.35}, {1, 1, true, 40.32},
	} {
		got, _ := financial(&Measures{TermsValid: true, InflowUSDC: 999, Payers: c.payers, TopPayerShare: c.share, WalletShared: c.shared})
		if got < c.want-0.01 || got > c.want+0.01 {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func TestWorking(t *testing.T) {
	evidence := flawless(MCP)
	evidence.Recent, evidence.AgeDays, evidence.ChangeDays, evidence.Identity = "QS", nil, 11, []string{SignalDocs}
	want := []Component{
		{"reliability", "Reliability", 52.63, 0.4, 210.53, "1 of the latest 2 probes got a working answer; newer ones weigh more"},
		{"tenure", "Tenure", 50, 0.25, 125, "seen responding over 400 days; age unknown, which earns nothing"},
		{"stability", "Stability", 0, 0.2, 0, "changed on 11 of the last 90 days"},
		{"identity", "Identity", 25, 0.15, 37.5, "seen: docs; not seen: namespace, domain, artifact"},
	}
	if diff := cmp.Diff(want, Grade(evidence).Components); diff != "" {
		t.Error(diff)
	}
}

func TestWeightsAddUp(t *testing.T) {
	method := Describe()
	var x402, mcp, trust int
	for _, component := range method.Grade.Components {
		x402, mcp = x402+component.PercentX402, mcp+component.PercentMCP
	}
	for _, dimension := range method.Trust.Dimensions {
		trust += dimension.Percent
	}
	if x402 != 100 || mcp != 100 || trust != 100 {
		t.Errorf("the weights add up to %d, %d and %d", x402, mcp, trust)
	}
}

func TestInflowIsWrittenWithoutAnExponent(t *testing.T) {
	for usdc, want := range map[float64]string{1200000.5: "1200000.5", 0.00001: "0.00001"} {
		if _, basis := financial(&Measures{InflowUSDC: usdc}); !strings.Contains(basis, " "+want+" USDC") {
			t.Errorf("%s USDC gave %q", want, basis)
		}
	}
}

func TestWhatWeDidNotObserveIsNeverHeldAgainstAHost(t *testing.T) {
	grade := func(m Measures, unobserved ...string) GradeResult {
		m.EverQualified, m.Recent, m.SurvivalDays, m.TermsValid, m.Unobserved = true, "QQQ", 29, !slices.Contains(unobserved, UnobservedTerms), unobserved
		return Grade(GradeEvidence{Kind: X402, ArchiveDays: 30, Successful: 58, Measures: &m})
	}
	onePayer := Measures{InflowUSDC: 99, Payers: 1, TopPayerShare: 1}
	shared := Measures{InflowUSDC: 99, Payers: 1, TopPayerShare: 1, WalletShared: true}
	// Reliability, stability and valid terms give 510, and 29 days give 57.6 in each half of tenure.
	// The inflow's part is 2 × (20 + 4.4).
	for name, c := range map[string]struct {
		got           GradeResult
		score, atMost int
	}{
		"a registry with no date":          {grade(Measures{}), 568, 0},
		"no lookup":                        {grade(Measures{}, UnobservedAge), 625, 668},
		"no lookup of a platform":          {grade(Measures{SharedPlatform: true}, UnobservedAge), 568, 0},
		"unread terms":                     {grade(Measures{}, UnobservedTerms), 508, 568},
		"an unread manifest":               {grade(Measures{}, UnobservedManifest), 568, 680},
		"the same, with a domain and docs": {grade(Measures{Identity: []string{SignalDomain, SignalDocs}}, UnobservedManifest), 643, 718},
		"no scan":                          {grade(Measures{}, UnobservedInflow), 568, 708},
		"one payer in 30 days":             {grade(onePayer), 582, 0},
		"one payer in a part":              {grade(onePayer, UnobservedInflow), 616, 708},
		"a shared wallet in a part":        {grade(shared, UnobservedInflow), 582, 610},
		"a cap below both":                 {grade(Measures{Gone: true}, UnobservedInflow), 399, 0},
	} {
		atMost := 0
		if c.got.AtMost != nil {
			atMost = *c.got.AtMost
		}
		if *c.got.Score != c.score || atMost != c.atMost {
			t.Errorf("%s: %d, at most %d; want %d and %d", name, *c.got.Score, atMost, c.score, c.atMost)
		}
	}
}
