// Package phrase puts counts and times into words.
package phrase

import (
	"strconv"
	"time"
)

// Count returns "1 tool" or "3 tools".
func Count[N int | int64](n N, unit string) string {
	if n != 1 {
		unit += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + unit
}

// Span returns a duration in its largest fitting unit, rounded down: "90 minutes", "12 hours".
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d >= 2*day:
		return Count(int64(d/day), "day")
	case d >= 2*time.Hour || d == time.Hour:
		return Count(int64(d/time.Hour), "hour")
	case d >= 2*time.Minute || d == time.Minute:
		return Count(int64(d/time.Minute), "minute")
	}
	return Count(int64(d/time.Second), "second")
}

// Moment returns a time to the second, in UTC.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Dated returns a moment with its age.
func Dated(t, now time.Time) string {
	age := now.Sub(t)
	if age < time.Second {
		return Moment(t) + " (just now)"
	}
	return Moment(t) + " (" + Span(age) + " ago)"
}
