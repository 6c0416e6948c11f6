package model

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
)

func reliability(m *Measures) (float64, string) {
	qualified, all, weight := 0.0, 0.0, 1.0
	for _, probe := range m.Recent {
		if probe == 'Q' {
			qualified += weight
		}
		all += weight
		weight *= reliabilityDecay
	}
	return 100 * (qualified / all), fmt.Sprintf("%d of the latest %s got a working answer; newer ones weigh more",
		strings.Count(m.Recent, "Q"), text.Count(len(m.Recent), "probe"))
}

func tenure(m *Measures) (float64, string) {
	curve := func(days float64) float64 { return 100 * min(1, math.Log1p(days)/math.Log(366)) }
	basis := "seen responding over " + text.Count(shown(m.SurvivalDays), "day")
	age := 0.0
	switch {
	case m.SharedPlatform:
		basis += "; on a shared platform, whose domain's age earns nothing"
	case m.AgeDays == nil && m.lacks(UnobservedAge):
		age = curve(m.SurvivalDays)
		basis += "; age not looked up, so taken as that long"
	case m.AgeDays == nil:
		basis += "; age unknown, which earns nothing"
	default:
		age = curve(*m.AgeDays)
		basis += "; " + text.Count(shown(*m.AgeDays), "day") + " old"
	}
	return (curve(m.SurvivalDays) + age) / 2, basis
}

func financial(m *Measures) (float64, string) {
	value, basis := 0.0, "no valid terms seen"
	if m.TermsValid {
		value, basis = 30, "valid terms"
	} else if m.lacks(UnobservedTerms) {
		basis = "terms not observed"
	}
	partial := m.lacks(UnobservedInflow)
	if m.InflowUSDC <= 0 && partial {
		return value, basis + "; inflow not observed in full"
	}
	if m.InflowUSDC <= 0 {
		return value, basis + "; no inflow on record"
	}
	inflow := 30*min(1, math.Log10(1+m.InflowUSDC)/3) +
		25*min(1, math.Log1p(float64(m.Payers))/math.Log(51)) +
		15*(1-m.TopPayerShare)
	basis += fmt.Sprintf("; observed inflow of %s USDC from %s, the largest giving %s%%",
		strconv.FormatFloat(m.InflowUSDC, 'f', -1, 64), text.Count(m.Payers, "payer"), figure(100*m.TopPayerShare))

	var cuts []string
	if partial {
		basis += "; only a part was scanned, which cannot show that payers are few"
	}
	if m.Payers < 3 && !partial {
		cuts = append(cuts, "fewer than 3 payers")
	}
	if m.TopPayerShare > 0.8 && !partial {
		cuts = append(cuts, "one payer above 80%")
	}
	if m.WalletShared {
		cuts = append(cuts, "a wallet shared with another host")
	}
	if len(cuts) > 0 {
		inflow *= 0.3
		basis += "; the inflow's part is cut to 30% for " + strings.Join(cuts, " and ")
	}
	return value + inflow, basis
}

func stability(m *Measures) (float64, string) {
	return max(0, 100-10*float64(m.ChangeDays)), fmt.Sprintf("changed on %d of the last %d days", m.ChangeDays, StabilityDays)
}

func identity(m *Measures) (float64, string) {
	absent := slices.DeleteFunc(signals(), func(s string) bool { return slices.Contains(m.Identity, s) })
	var parts []string
	if len(m.Identity) > 0 {
		parts = append(parts, "seen: "+strings.Join(m.Identity, ", "))
	}
	if len(absent) > 0 {
		parts = append(parts, "not seen: "+strings.Join(absent, ", "))
	}
	if m.lacks(UnobservedManifest) {
		parts = append(parts, "manifest not observed")
	}
	return 25 * float64(len(m.Identity)), strings.Join(parts, "; ")
}
