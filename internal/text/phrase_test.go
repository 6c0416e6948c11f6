package text

import (
	"testing"
	"time"
)

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0 seconds", time.Second: "1 second", time.Minute: "1 minute", 90 * time.Second: "90 seconds", time.Hour: "1 hour",
		90 * time.Minute: "90 minutes", 47 * time.Hour: "47 hours", 71 * time.Hour: "2 days",
	} {
		if got := Span(d); got != want {
			t.Errorf("Span(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestATimeAheadOfTheClockHasNoNegativeAge(t *testing.T) {
	at := time.Date(2026, 9, 1, 14, 0, 0, 0, time.FixedZone("", 7200))
	if got := Dated(at, at.Add(-time.Hour)); got != "2026-09-01 12:00:00 UTC (just now)" {
		t.Error(got)
	}
}
