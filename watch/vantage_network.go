package watch

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/store"
)

// wakeTime is how long a machine may take to find its network again after a suspend.
const wakeTime = time.Minute

// cutOff reports whether a remote host could not be reached because we are off the network. Unlike
// the vote of the control hosts, it works however few hosts there are.
func (v *vantage) cutOff(ctx context.Context, e store.Endpoint, began time.Time) (bool, error) {
	wasAnswering := e.State.Outcome.Answered()
	since := began
	if !wasAnswering {
		since = began.Add(-resultLife) // no event hangs on this run
	}
	if v.seen.remoteAnswerSince(since) {
		return false, nil
	}
	if time.Since(v.pulse.lastClockJump()) < wakeTime || !v.hasNetwork() {
		return true, nil
	}
	sample, err := v.remoteControlHosts(ctx, e)
	if err != nil {
		return false, err
	}
	heard, err := v.poll(ctx, sample, began)
	if heard.answered+heard.silent > 0 {
		return heard.answered == 0, err
	}
	// With nobody to ask, only a second run in a row counts.
	return wasAnswering && e.State.FaultAt.IsZero(), err
}

func (v *vantage) remoteControlHosts(ctx context.Context, e store.Endpoint) (remote []store.Slot, err error) {
	sample, err := v.options.Store.Schedule.ControlHosts(ctx, controlHosts)
	if err != nil {
		return nil, err
	}
	for _, control := range sample {
		other, err := v.options.Store.Endpoints.ByID(ctx, control.EndpointID)
		if err != nil {
			return nil, err
		}
		if other.HostID != e.HostID && isRemote(other) {
			remote = append(remote, control)
		}
	}
	return remote, nil
}

// isRemote is false for an endpoint on this machine, whose answer says nothing of the network.
func isRemote(e store.Endpoint) bool {
	u, err := url.Parse(e.URL)
	if err != nil {
		return false
	}
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		return !address.IsLoopback() && !address.IsUnspecified()
	}
	return !strings.HasSuffix("."+u.Hostname(), ".localhost")
}

// hasNetwork is false only when no interface but loopback is connected and has an address.
func hasNetwork() bool {
	interfaces, err := net.Interfaces()
	return err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		if i.Flags&net.FlagRunning == 0 {
			return false
		}
		addresses, err := i.Addrs()
		return err != nil || slices.ContainsFunc(addresses, func(address net.Addr) bool {
			network, ok := address.(*net.IPNet)
			return ok && network.IP.IsGlobalUnicast()
		})
	})
}
