package model

import "testing"

func TestDimensions(t *testing.T) {
	for name, c := range map[string]struct {
		evidence  TrustEvidence
		dimension int
		want      float64
	}{
		"no drift":               {TrustEvidence{ToolLists: 2}, 1, 50},
		"drift today":            {TrustEvidence{ToolLists: 2, DaysSinceDrift: new(0.0)}, 1, 100},
		"drift long ago":         {TrustEvidence{ToolLists: 2, DaysSinceDrift: new(900.0)}, 1, 50},
		"lowest percentile":      {TrustEvidence{AdoptionPercentile: new(0.0)}, 2, 0},
		"ahead and declining":    {TrustEvidence{RevisionsBehindMedian: new(-1), RevisionDeclining: true}, 3, 100},
		"behind and holding":     {TrustEvidence{RevisionsBehindMedian: new(3)}, 3, 100},
		"behind and declining":   {TrustEvidence{RevisionsBehindMedian: new(1), RevisionDeclining: true}, 3, 75},
		"far behind":             {TrustEvidence{RevisionsBehindMedian: new(5), RevisionDeclining: true}, 3, 0},
		"every dependency dead":  {TrustEvidence{DependenciesKnown: 2, DependenciesDead: 2}, 4, 0},
		"one in four is dormant": {TrustEvidence{DependenciesKnown: 4, DependenciesDead: 1}, 4, 75},
	} {
		c.evidence.Liveness = new(Alive)
		result := Trust(c.evidence)
		if got := result.Dimensions[c.dimension].Value; got == nil || *got != c.want || result.Depth != 2 || !result.Provisional {
			t.Errorf("%s: %+v", name, result)
		}
	}
}

func TestLiveness(t *testing.T) {
	for state, want := range map[Liveness]string{
		Alive: "80 · depth 2/5", Dormant: "44 · depth 2/5", Abandoned: "29 · depth 2/5", Archived: "23 · depth 2/5", Deleted: "20 · depth 2/5",
	} {
		if got := Trust(TrustEvidence{Liveness: &state, ToolLists: 2}).Label; got != want {
			t.Errorf("%s gives %s, want %s", state, got, want)
		}
	}
	for days, want := range map[float64]Liveness{0: Alive, 180: Alive, 181: Dormant, 365: Dormant, 366: Abandoned} {
		if got := LivenessAfter(days); got != want {
			t.Errorf("idle for %v days is %s, want %s", days, got, want)
		}
	}
}

func TestThreeDimensionsAreNotProvisional(t *testing.T) {
	result := Trust(TrustEvidence{Liveness: new(Alive), ToolLists: 2, AdoptionPercentile: new(10.0)})
	if result.Provisional || result.Label != "60 · depth 3/5" || *result.Dimensions[0].EffectiveWeight != 0.4286 {
		t.Errorf("%+v", result)
	}
}
