package watch

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

const (
	// faultLife is how long hosts that were found failing are not asked again.
	faultLife = 10 * time.Second
	// busyGap is the longest time between the starts of two sound runs in a busy sweep.
	busyGap = time.Second
)

// vantage tells a server's outage from one that may be ours. A failure is the server's when it is on this
// machine, or when another remote host still answers soundly: in a run of its own, or else in one that is not stored.
type vantage struct {
	options *Options
	leases  *leases
	pulse   *pulse
	seen    *hostResults
	// proxy, if set, limits the other hosts to those behind it: only they show that it has a way out.
	proxy string
	// behind holds a vantage for each proxy.
	behind sync.Map
	// asking lets one run at a time ask other hosts, whose answers serve all that wait. It guards the rest.
	asking chan struct{}
	// noneSoundAt is when hosts were last asked in vain.
	noneSoundAt time.Time
	clocks      clocks
}

func newVantage(options *Options, leases *leases, pulse *pulse) *vantage {
	return &vantage{options: options, leases: leases, pulse: pulse, seen: newHostResults(), asking: make(chan struct{}, 1)}
}

func (v *vantage) behindProxy(proxy string) *vantage {
	behind, known := v.behind.Load(proxy)
	if !known {
		fresh := newVantage(v.options, v.leases, v.pulse)
		fresh.proxy = proxy
		behind, _ = v.behind.LoadOrStore(proxy, fresh)
	}
	return behind.(*vantage)
}

// unreachable returns nil if what a run saw can be put down to its endpoint. Otherwise it returns that
// endpoint, and the others that fail with it.
func (v *vantage) unreachable(ctx context.Context, e store.Endpoint, made *record.Run, began time.Time) ([]int64, error) {
	v.seen.add(e, made, began)
	if proxy := netguard.ProxyOf(e.URL); proxy != "" && v.proxy == "" {
		return v.behindProxy(proxy).unreachable(ctx, e, made, began)
	}
	if made.Sound() || made.Run.Availability == "" && !made.Run.VantageFault {
		return nil, nil
	}
	ours := made.Run.VantageFault
	if !ours && outOfDate(made.Certificate, made.Run.ObservedAt) {
		var err error
		if ours, err = v.clockIsWrong(ctx, e, made.Certificate); err != nil {
			return nil, err
		}
	}
	if isRemote(e.URL) {
		cutOff, err := v.cutOff(ctx, e, made, began)
		if err != nil {
			return nil, err
		}
		if cutOff {
			ids := []int64{e.ID}
			for _, other := range v.seen.failing(e.HostID, began.Add(-faultLife)) {
				ids = append(ids, other.endpointID)
			}
			return ids, nil
		}
	}
	if ours {
		return []int64{e.ID}, nil
	}
	return nil, nil
}

// cutOff reports that nothing shows the network to have worked during a run that failed.
func (v *vantage) cutOff(ctx context.Context, e store.Endpoint, made *record.Run, began time.Time) (bool, error) {
	since, lately := began, began.Add(-resultLife)
	if made.Run.Availability == e.State.Availability {
		since = lately // no event hangs on this run, so it is seldom worth asking
	}
	if err := v.ask(ctx, e.HostID, since); err != nil || v.seen.soundSince(e.HostID, since) {
		return false, err
	}
	others := v.seen.failing(e.HostID, began.Add(-faultLife))
	if len(others) == 0 && v.seen.soundSince(e.HostID, lately) {
		return false, nil // the others are cooling down after sound runs
	}
	// An answer under the host's own certificate is its own, unless a proxy that we trust gives it for others too.
	certified := made.Run.Outcome.Answered() && made.Certificate != nil && len(made.Certificate.Problems) == 0
	return !certified || slices.ContainsFunc(others, func(other hostResult) bool { return other.availability == made.Run.Availability }), nil
}

// ask runs other remote hosts, unless one has answered soundly since a moment. One is usually enough.
func (v *vantage) ask(ctx context.Context, host int64, since time.Time) error {
	answered := func() bool { return v.seen.soundSince(host, since) }
	// In a busy sweep the next sound run is a moment away, and costs nobody a request.
	for !answered() && v.seen.soundSince(host, time.Now().Add(-busyGap)) {
		if !pause(ctx, leasePoll) {
			return ctx.Err()
		}
	}
	return v.alone(ctx, answered, func() error {
		if answered() || time.Since(v.noneSoundAt) < faultLife && !v.seen.soundSince(host, v.noneSoundAt) {
			return nil
		}
		sample, err := v.controlHosts(ctx, host)
		if err != nil || len(sample) == 0 {
			return err
		}
		settled := func(control int64) bool {
			return answered() || v.seen.fails(control, since.Add(-faultLife))
		}
		for _, controls := range [][]store.ControlHost{sample[:1], sample[1:]} {
			if err := v.contactAll(ctx, controls, settled, v.tryRun); err != nil {
				return err
			}
		}
		if !answered() && len(v.seen.failing(host, since.Add(-faultLife))) > 0 {
			v.noneSoundAt = time.Now()
			v.options.Log.Warn().Msg("no remote host answers soundly; their runs count for nothing until one does")
		}
		return nil
	})
}

// alone does work while no other run asks, unless it has become needless by then.
func (v *vantage) alone(ctx context.Context, needless func() bool, work func() error) error {
	for !needless() {
		select {
		case v.asking <- struct{}{}:
			defer func() { <-v.asking }()
			return work()
		case <-time.After(busyGap / 2):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// tryRun makes a run that is not stored. Nothing less tells a server from a captive portal.
func (v *vantage) tryRun(ctx context.Context, e store.Endpoint) *record.Run {
	// It may need memory that the runs which wait for it hold.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	ctx, release := limit.Open(ctx)
	defer release()
	began := time.Now()
	made, err := v.options.Prober.Run(ctx, e)
	if err != nil {
		return nil // it shows nothing either way
	}
	v.seen.add(e, made, began)
	return made
}

// isRemote is false for an endpoint on this machine, whose answer says nothing of the network.
func isRemote(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return false
	}
	if ip, err := netip.ParseAddr(u.Hostname()); err == nil {
		return !ip.Unmap().IsLoopback() && !ip.IsUnspecified()
	}
	return !strings.HasSuffix("."+u.Hostname(), ".localhost")
}
