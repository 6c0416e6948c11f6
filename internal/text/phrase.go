package text

import (
	"fmt"
	"strconv"
	"time"
)

// Count returns "1 tool" or "3 tools".
func Count[N int | int64 | float64](n N, unit string) string {
	if n != 1 {
		unit += "s"
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64) + " " + unit
}

// Number groups the digits of a count: "12,345".
func Number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Percent shows a share of 0 to 1. It never rounds a part to none or to all.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share > 0.99 && share < 1:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// Estimate rounds a count to two significant digits: "about 12,000".
func Estimate(n int) string {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return "about " + Number((n+unit/2)/unit*unit)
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
func Dated(t, now time.Time) string { return Moment(t) + " (" + Ago(t, now) + ")" }

// Ago returns a moment's age: "3 days ago". One in the future is "just now".
func Ago(t, now time.Time) string {
	if age := now.Sub(t); age >= time.Second {
		return Span(age) + " ago"
	}
	return "just now"
}
