package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

const (
	// repeatWithin is how long an observation answers for its URL.
	repeatWithin = time.Minute
	// runTimeout bounds a run together with its wait for memory.
	runTimeout = 45 * time.Second
	// Few runs go on at once, and few wait for a slot, so that a caller soon has an answer.
	maxRunning, maxPending = 6, 24
	maxRemembered          = 1000
)

// ObserverOptions configures an Observer. Endpoints and Views are required.
type ObserverOptions struct {
	Endpoints store.Endpoints
	Views     *report.Views
	// Allow lists the non-public ranges that a caller may have probed.
	Allow     []netip.Prefix
	PublicURL string
	Packages  *packages.Confined
	// PerCaller and InAll are the daily quotas; zero means the default.
	PerCaller, InAll int
}

// Observer serves request_check. It is safe for concurrent use.
type Observer struct {
	options ObserverOptions
	running chan struct{}

	mu      sync.Mutex
	quotas  *quotas
	pending map[string]*sharedRun
	recent  *simplelru.LRU[string, *sharedRun]
}

// sharedRun is one run, shared by all who ask for its URL while it is under way or fresh.
type sharedRun struct {
	done        chan struct{}
	endedAt     time.Time
	observation report.Observation
	err         error
}

func (shared *sharedRun) freshAt(now time.Time) bool {
	return now.Sub(shared.endedAt).Abs() < repeatWithin
}

// NewObserver returns an Observer.
func NewObserver(options ObserverOptions) *Observer {
	recent, _ := simplelru.NewLRU[string, *sharedRun](maxRemembered, nil) // only a size below one fails
	return &Observer{options: options, running: make(chan struct{}, maxRunning),
		quotas: newQuotas(options.PerCaller, options.InAll), pending: map[string]*sharedRun{}, recent: recent}
}

// Observe probes a URL for the context's caller. A rejection or a denial is no error.
func (o *Observer) Observe(ctx context.Context, target string) (*report.Observation, error) {
	observation, err := o.observe(ctx, target)
	observation.Target = report.Echo(target)
	return &observation, err
}

func (o *Observer) observe(ctx context.Context, target string) (report.Observation, error) {
	u, rejection := o.vet(target)
	if command, is := packages.Typed(target); is {
		u, rejection = o.vetPackage(ctx, target, command)
	}
	if u == nil {
		return rejection, nil
	}
	optOuts, err := o.options.Endpoints.HostOptOuts(ctx, u.Hostname())
	if err != nil {
		return report.Observation{}, err
	}
	if optOuts.Forbids(u) {
		return rejected("opted_out", "Nothing was sent: the maintainer of this endpoint has opted out of all contact. check_mcps has what was seen before."), nil
	}
	shared, repeat, denial := o.join(ctx, u, optOuts)
	if shared == nil {
		return denial, nil
	}
	limit.ReleaseSlot(ctx)
	select {
	case <-shared.done:
	case <-ctx.Done():
		return report.Observation{}, ctx.Err()
	}
	observation := shared.observation
	observation.Repeat = repeat && observation.Status == report.Observed
	return observation, shared.err
}

// vet returns the URL to probe, or nil and why there is none.
func (o *Observer) vet(target string) (*url.URL, report.Observation) {
	u, err := netguard.ParseURL(target)
	switch {
	case err != nil:
		return nil, rejected("unusable_url", "Nothing was sent: "+err.Error()+".")
	case redact.HasCredential(u):
		return nil, rejected("credential_in_url", "Nothing was sent: the URL holds a credential. Ask again without it.")
	case netguard.Policy{Allow: o.options.Allow}.CheckURL(u) != nil:
		return nil, refusedAddress()
	}
	return u, report.Observation{}
}

// join finds the run that answers for a URL, or starts one if the quotas allow it.
func (o *Observer) join(ctx context.Context, u *url.URL, optOuts store.HostOptOuts) (shared *sharedRun, repeat bool, denial report.Observation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, address := o.options.Views.Now(), u.String()
	if shared = o.pending[address]; shared != nil {
		return shared, true, denial
	}
	if shared, _ = o.recent.Peek(address); shared != nil && shared.freshAt(now) {
		return shared, true, denial
	}
	if len(o.pending) >= maxPending {
		return nil, false, denied("busy", fmt.Sprintf("this Lookout already has %d requested checks under way", maxPending), 10*time.Second)
	}
	if denial, ok := o.quotas.spend(u, limit.Caller(ctx), optOuts.Backoff, now); !ok {
		return nil, false, denial
	}
	shared = &sharedRun{done: make(chan struct{})}
	o.pending[address] = shared
	// Others may be waiting for it, so it outlives the request that started it. The probe's budget ends it.
	go o.run(context.WithoutCancel(ctx), u, optOuts, shared)
	return shared, false, denial
}

func (o *Observer) run(ctx context.Context, u *url.URL, optOuts store.HostOptOuts, shared *sharedRun) {
	o.running <- struct{}{}
	defer func() {
		<-o.running
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.pending, u.String())
		if shared.endedAt = o.options.Views.Now(); shared.err == nil {
			o.remember(u.String(), shared)
		}
		close(shared.done)
	}()
	defer contain.Panic(&shared.err)
	ctx, release := limit.Open(ctx)
	defer release()
	if u.Scheme == packageScheme {
		shared.observation, shared.err = o.probePackage(ctx, u.Opaque)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if shared.observation, shared.err = o.probe(ctx, u, optOuts); errors.Is(shared.err, context.DeadlineExceeded) {
		shared.observation, shared.err = denied("busy", "", repeatWithin), nil
		shared.observation.Message = "This Lookout has no memory free for so large a reply just now. That says nothing about the server. Ask again in a minute."
	}
}

// remember also forgets the runs that can no longer be repeated.
func (o *Observer) remember(address string, shared *sharedRun) {
	for {
		_, oldest, ok := o.recent.GetOldest()
		if !ok || oldest.freshAt(shared.endedAt) {
			break
		}
		o.recent.RemoveOldest()
	}
	o.recent.Add(address, shared)
}

func (o *Observer) probe(ctx context.Context, u *url.URL, optOuts store.HostOptOuts) (report.Observation, error) {
	views := o.options.Views
	var ledToOptOut atomic.Bool
	avoid := func(next *url.URL) bool {
		out := optOuts.Forbids(next)
		if out {
			ledToOptOut.Store(true)
		}
		return out
	}
	seen, err := probe.Run(ctx, probe.Options{URL: u.String(), Profile: observation.Full, Confined: true, Avoid: avoid, Allow: o.options.Allow,
		UserAgent: netguard.UserAgent(o.options.PublicURL), Now: views.Now})
	if err != nil {
		return report.Observation{}, err
	}
	if seen.Refused() && !ledToOptOut.Load() {
		return refusedAddress(), nil
	}
	var paid *x402.Result
	if !o.backsOff(u, seen) && !ledToOptOut.Load() {
		if paid, err = o.readTerms(ctx, u, seen, avoid); err != nil {
			return report.Observation{}, err
		}
	}
	if ledToOptOut.Load() {
		return rejected("opted_out", "The URL leads to an endpoint whose maintainer has opted out of all contact, and nothing was sent there."), nil
	}
	judged, err := limit.Judge(ctx)
	if err != nil {
		return report.Observation{}, err
	}
	defer judged()
	return detached(views.Observation(seen.ObservedAt, check.Run(seen, nil), paid))
}

// backsOff pauses an origin that asked for it during a run.
func (o *Observer) backsOff(u *url.URL, run interface{ Backoff() (time.Duration, bool) }) bool {
	wait, asked := run.Backoff()
	if asked {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.quotas.pause(u, o.options.Views.Now(), wait)
	}
	return asked
}

// detached copies an observation that is to be remembered, since a short text in it can be a slice of a huge reply.
func detached(observation report.Observation) (copied report.Observation, err error) {
	text, err := json.Marshal(observation)
	if err == nil {
		err = json.Unmarshal(text, &copied)
	}
	return copied, err
}

func rejected(reason report.Reason, message string) report.Observation {
	return report.Observation{Status: report.Rejected, Reason: reason, Message: message}
}

func refusedAddress() report.Observation {
	return rejected("address_refused", "Nothing was sent: the address is not public, and this Lookout's operator has not allowed it with --allow-requests-to. "+
		"The person can run 'lookout check URL' on their own machine.")
}
