// Package limit bounds what a process takes on, whatever servers and clients send: the memory of its runs,
// the answers under way at once, and each caller's uses in a period.
package limit

import (
	"context"
	"errors"
	"net/netip"
)

type callerKey struct{}

// CallerAt names the client at an address. IPv6 clients are told apart by their /64.
func CallerAt(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	if addr.Is6() {
		addr = netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr.String()
}

// WithCaller returns a context that names the client at this address.
func WithCaller(ctx context.Context, addr netip.Addr) context.Context {
	return context.WithValue(ctx, callerKey{}, CallerAt(addr))
}

// Caller returns the client's name, which is "" for one that did not come over HTTP.
func Caller(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}

// CallerLeft reports that a context has ended because its caller hung up, which is nothing to log.
func CallerLeft(ctx context.Context) bool { return errors.Is(context.Cause(ctx), context.Canceled) }

// BusyError says which limit kept a request from being served now. Its text is for the caller.
type BusyError string

func (e BusyError) Error() string {
	return "Lookout is busy: " + string(e) + ". Try again in a few seconds."
}
