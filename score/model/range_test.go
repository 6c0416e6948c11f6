package model

import "testing"

func TestTheLabelIsARangeOnlyWhereTheLetterIsInDoubt(t *testing.T) {
	for _, c := range []struct {
		change func(*Measures)
		want   string
	}{
		{func(m *Measures) { m.Unobserved = nil }, "D · 510"},
		{func(*Measures) {}, "D–C · 510–650"},
		{func(m *Measures) { m.PayeeChangedDaysAgo = new(1.0) }, "D · 510"},
		{func(m *Measures) { m.InflowUSDC, m.Payers = 999, 50 }, "D–C · 543–650"},
	} {
		m := &Measures{EverQualified: true, Recent: "Q", TermsValid: true, Unobserved: []string{UnobservedInflow}}
		c.change(m)
		if got := Grade(GradeEvidence{Kind: X402, ArchiveDays: 7, Successful: 7, Measures: m}).Label(); got != c.want {
			t.Errorf("%+v is %s, want %s", m, got, c.want)
		}
	}
}
