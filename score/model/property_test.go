package model

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func encode(t rapid.TB, value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// recompute gives the result for a file that holds one model's evidence.
func recompute(t rapid.TB, file []byte) []byte {
	evidence, err := ParseEvidence(file)
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	if evidence.Grade != nil {
		return encode(t, Grade(*evidence.Grade))
	}
	return encode(t, Trust(*evidence.Trust))
}

func anyMeasures(t *rapid.T) *Measures {
	days := rapid.Float64Range(0, 2000)
	return &Measures{
		EverQualified:       rapid.Bool().Draw(t, "ever"),
		Recent:              rapid.StringOfN(rapid.SampledFrom([]rune("QRS")), 1, 70, -1).Draw(t, "recent"),
		SurvivalDays:        days.Draw(t, "survival"),
		AgeDays:             rapid.Ptr(days, true).Draw(t, "age"),
		SharedPlatform:      rapid.Bool().Draw(t, "platform"),
		ChangeDays:          rapid.IntRange(0, 90).Draw(t, "changes"),
		Identity:            rapid.SliceOfN(rapid.SampledFrom(signals()), 0, 6).Draw(t, "identity"),
		Gone:                rapid.Bool().Draw(t, "gone"),
		PayeeChangedDaysAgo: rapid.Ptr(days, true).Draw(t, "payee"),
		TermsValid:          rapid.Bool().Draw(t, "terms"),
		InflowUSDC:          rapid.Float64Range(0, 1e9).Draw(t, "inflow"),
		Payers:              rapid.IntRange(0, 1e4).Draw(t, "payers"),
		TopPayerShare:       rapid.Float64Range(0, 1).Draw(t, "share"),
		WalletShared:        rapid.Bool().Draw(t, "wallet"),
	}
}

func anyGradeEvidence(t *rapid.T, least int) GradeEvidence {
	return GradeEvidence{
		Kind:        rapid.SampledFrom([]Kind{MCP, X402}).Draw(t, "kind"),
		ArchiveDays: rapid.IntRange(least, 40).Draw(t, "days"),
		Successful:  rapid.IntRange(least, 40).Draw(t, "successful"),
		Measures:    anyMeasures(t),
	}
}

func anyTrustEvidence(t *rapid.T) TrustEvidence {
	known := rapid.IntRange(0, 20).Draw(t, "known")
	return TrustEvidence{
		Liveness:              rapid.Ptr(rapid.SampledFrom([]Liveness{Alive, Dormant, Abandoned, Archived, Deleted}), true).Draw(t, "liveness"),
		ToolLists:             rapid.IntRange(0, 4).Draw(t, "lists"),
		DaysSinceDrift:        rapid.Ptr(rapid.Float64Range(0, 400), true).Draw(t, "drift"),
		AdoptionPercentile:    rapid.Ptr(rapid.Float64Range(0, 100), true).Draw(t, "adoption"),
		RevisionsBehindMedian: rapid.Ptr(rapid.IntRange(-2, 6), true).Draw(t, "behind"),
		RevisionDeclining:     rapid.Bool().Draw(t, "declining"),
		DependenciesKnown:     known,
		DependenciesDead:      rapid.IntRange(0, known).Draw(t, "dead"),
	}
}

// An answer that is the same whatever was measured can give no measure away.
func TestBelowTheFloorTheAnswerIgnoresEveryMeasure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		evidence := anyGradeEvidence(t, 0)
		if rapid.Bool().Draw(t, "short of days") {
			evidence.ArchiveDays %= FloorDays
		} else {
			evidence.Successful %= FloorSuccessful
		}
		result := Grade(evidence)
		evidence.Measures = anyMeasures(t)
		if one, other := encode(t, result), encode(t, Grade(evidence)); !bytes.Equal(one, other) {
			t.Fatalf("%s differs from %s", one, other)
		}
		if result.Score != nil || result.Uncapped != nil || result.Components != nil || result.Caps != nil || result.Label() != NotRated {
			t.Fatalf("%+v", result)
		}
	})
}

func TestTrustHasNumbersExactlyWhenItHasLivenessAndOneMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyTrustEvidence(t)
		result := Trust(e)
		enough := e.Liveness != nil && (e.ToolLists >= 2 || e.AdoptionPercentile != nil || e.RevisionsBehindMedian != nil || e.DependenciesKnown > 0)
		if enough != (result.Score != nil) || enough != (result.Status == Scored) || enough != (result.Missing == nil) {
			t.Fatalf("%+v", result)
		}
		sum := 0.0
		for _, d := range result.Dimensions {
			if shows := enough && d.Known; shows != (d.Value != nil) || shows != (d.EffectiveWeight != nil) {
				t.Fatalf("%+v in %+v", d, result)
			}
			if d.Value != nil {
				sum += *d.Value * *d.EffectiveWeight
			}
		}
		if enough && math.Abs(sum-float64(*result.Score)) > 0.55 {
			t.Fatalf("the working adds up to %v: %+v", sum, result)
		}
	})
}

func TestEveryAnswerRecomputesFromItsEvidence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, answer := range [][]byte{encode(t, Grade(anyGradeEvidence(t, 0))), encode(t, Trust(anyTrustEvidence(t)))} {
			for _, file := range [][]byte{answer, fieldsOf(answer)["evidence"]} {
				if again := recompute(t, file); !bytes.Equal(answer, again) {
					t.Fatalf("%s recomputes to %s", answer, again)
				}
			}
		}
	})
}

func TestGradeAddsUpAndNeverFallsForABetterProbe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		evidence := anyGradeEvidence(t, FloorDays)
		result := Grade(evidence)
		points := 0.0
		for _, component := range result.Components {
			points += component.Points
		}
		if math.Abs(points-float64(*result.Uncapped)) > 0.53 || *result.Score < 0 || *result.Score > *result.Uncapped || *result.Uncapped > 1000 {
			t.Fatalf("the working adds up to %v: %+v", points, result)
		}
		at := rapid.IntRange(0, len(evidence.Recent)-1).Draw(t, "probe")
		evidence.Recent = evidence.Recent[:at] + "Q" + evidence.Recent[at+1:]
		if better := Grade(evidence); *better.Score < *result.Score {
			t.Fatalf("%d fell to %d", *result.Score, *better.Score)
		}
	})
}
