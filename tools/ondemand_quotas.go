package tools

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

// The quotas: for one host in a minute, and by default for one caller and for all in a day.
const (
	perHost          = 10
	defaultPerCaller = 100
	defaultInAll     = 5000
)

const day = 24 * time.Hour

// quotas is guarded by its Observer's lock, so that a request spends all three or none.
type quotas struct {
	host, caller, all *limit.Quota
	// paused holds the origins that answered a request with a 429, and until when.
	paused *simplelru.LRU[string, time.Time]
}

func newQuotas(perCaller, inAll int) *quotas {
	paused, _ := simplelru.NewLRU[string, time.Time](maxRemembered, nil) // only a size below one fails
	return &quotas{
		host:   limit.NewQuota(perHost, time.Minute),
		caller: limit.NewQuota(cmp.Or(max(perCaller, 0), defaultPerCaller), day),
		all:    limit.NewQuota(cmp.Or(max(inAll, 0), defaultInAll), day),
		paused: paused,
	}
}

func (q *quotas) spend(u *url.URL, caller string, backoff, now time.Time) (denial report.Observation, ok bool) {
	host := strings.TrimSuffix(u.Hostname(), ".")
	pausedUntil, _ := q.paused.Peek(netguard.Origin(u))
	for _, quota := range []struct {
		reason report.Reason
		why    string
		wait   time.Duration
	}{
		{"caller_quota", fmt.Sprintf("your address has used its quota of %d requests a day", q.caller.Limit()), q.caller.Wait(caller, now)},
		{"daily_quota", fmt.Sprintf("this Lookout has used its quota of %d requests a day", q.all.Limit()), q.all.Wait("", now)},
		{"host_backoff", "that host has asked Lookout to wait", max(backoff.Sub(now), pausedUntil.Sub(now))},
		{"host_quota", fmt.Sprintf("that host has had %d requested checks within a minute", perHost), q.host.Wait(host, now)},
	} {
		if quota.wait > 0 {
			return denied(quota.reason, quota.why, quota.wait), false
		}
	}
	return denial, q.host.Take(host, now) && q.caller.Take(caller, now) && q.all.Take("", now)
}

func (q *quotas) pause(u *url.URL, now time.Time, asked time.Duration) {
	q.paused.Add(netguard.Origin(u), now.Add(min(max(asked, time.Minute), day)))
}

func denied(reason report.Reason, why string, wait time.Duration) report.Observation {
	seconds := int(math.Ceil(wait.Seconds()))
	return report.Observation{Status: report.Denied, Reason: reason, RetryAfterSeconds: seconds,
		Message: "Nothing was sent: " + why + ". Ask again in about " + text.Span(time.Duration(seconds)*time.Second) + "."}
}
