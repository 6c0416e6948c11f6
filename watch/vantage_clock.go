package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

const pingTimeout = 5 * time.Second

// outOfDate reports a certificate against which nothing speaks but the time.
func outOfDate(certificate *observation.TLS, now time.Time) bool {
	return certificate != nil && !validAt(certificate, now) && !slices.ContainsFunc(certificate.Problems, func(p observation.CertificateProblem) bool {
		return p != observation.Expired && p != observation.NotYetValid
	})
}

func validAt(certificate *observation.TLS, at time.Time) bool {
	return !at.Before(certificate.NotBefore) && !at.After(certificate.NotAfter)
}

// clocks is how far the remote hosts' clocks were ahead of ours when they were last asked.
type clocks struct {
	askedAt time.Time
	ahead   map[int64]time.Duration
}

// clockIsWrong reports whether a certificate is out of date only by our clock: by the Date headers of
// most other hosts that give one, it is valid. Its own host has no say.
func (v *vantage) clockIsWrong(ctx context.Context, e store.Endpoint, certificate *observation.TLS) (bool, error) {
	var votes int
	err := v.alone(ctx, func() bool { return false }, func() error {
		if asked := v.clocks.askedAt; time.Since(asked) > resultLife || v.pulse.lastClockJump().After(asked) {
			if err := v.readClocks(ctx, e.HostID); err != nil {
				return err
			}
		}
		for host, ahead := range v.clocks.ahead {
			switch {
			case host == e.HostID:
			case validAt(certificate, v.options.Now().Add(ahead)):
				votes++
			default:
				votes--
			}
		}
		return nil
	})
	if votes > 0 {
		v.options.Log.Error().Msg("a certificate is out of date by this machine's clock, but not by other hosts'; check the clock")
	}
	return votes > 0, err
}

func (v *vantage) readClocks(ctx context.Context, besides int64) error {
	sample, err := v.controlHosts(ctx, besides)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	ahead, since := map[int64]time.Duration{}, time.Now().Add(-faultLife)
	// A host that has just failed may hold its lease while it waits for this very answer.
	err = v.contactAll(ctx, sample, func(host int64) bool { return v.seen.fails(host, since) }, func(ctx context.Context, e store.Endpoint) *record.Run {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		defer cancel()
		if date, _ := v.options.Prober.Ping(ctx, e); !date.IsZero() {
			mu.Lock()
			defer mu.Unlock()
			ahead[e.HostID] = date.Sub(v.options.Now())
		}
		return nil
	})
	if err == nil {
		v.clocks = clocks{askedAt: time.Now(), ahead: ahead}
	}
	return err
}
