package watch

import (
	"context"
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// outOfDate reports a certificate against which nothing speaks but the time.
func outOfDate(certificate *observation.TLS, now time.Time) bool {
	return certificate != nil && !validAt(certificate, now) && !slices.ContainsFunc(certificate.Problems, func(p observation.CertificateProblem) bool {
		return p != observation.Expired && p != observation.NotYetValid
	})
}

func validAt(certificate *observation.TLS, at time.Time) bool {
	return !at.Before(certificate.NotBefore) && !at.After(certificate.NotAfter)
}

// clockIsWrong reports whether a certificate is out of date only by our clock: by the Date headers
// of most hosts that give one, it is valid. Its own host is asked first, under the run's lease.
func (v *vantage) clockIsWrong(ctx context.Context, e store.Endpoint, certificate *observation.TLS) (bool, error) {
	since := time.Now().Add(-resultLife)
	if clockJump := v.pulse.lastClockJump(); clockJump.After(since) {
		since = clockJump
	}
	v.ping(ctx, e)
	if theirs, _ := v.seen.clockOf(e.HostID, since); !theirs.IsZero() && !validAt(certificate, theirs) {
		return false, nil
	}

	sample, err := v.options.Store.Schedule.ControlHosts(ctx, controlHosts)
	if err != nil {
		return false, err
	}
	sample = slices.DeleteFunc(sample, func(control store.Slot) bool { return control.HostID == e.HostID })
	err = v.hearAll(ctx, sample, func(host int64) bool {
		_, asked := v.seen.clockOf(host, since)
		return asked
	})
	if err != nil {
		return false, err
	}
	var valid, invalid int
	for _, voter := range append(sample, store.Slot{HostID: e.HostID}) {
		switch theirs, _ := v.seen.clockOf(voter.HostID, since); {
		case validAt(certificate, theirs):
			valid++
		case !theirs.IsZero():
			invalid++
		}
	}
	if valid > invalid {
		v.options.Log.Error().Msg("a certificate is out of date by this machine's clock, but not by the hosts'; check the clock")
	}
	return valid > invalid, nil
}
