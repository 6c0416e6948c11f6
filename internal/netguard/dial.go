package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// DialContext connects to hostPort, never through a proxy. It decides on each address just before
// connecting to it, so a changed DNS answer cannot get round the policy.
func (p Policy) DialContext(ctx context.Context, network, hostPort string) (net.Conn, error) {
	dialer := net.Dialer{
		KeepAlive: -1, // our connections are short, and each request has a deadline
		Control: func(_, address string, _ syscall.RawConn) error {
			addrPort, err := netip.ParseAddrPort(address)
			if err != nil {
				return fmt.Errorf("%w: %s is not an IP address", ErrRefused, address)
			}
			return p.Check(hostPort, addrPort.Addr())
		},
	}
	return dialer.DialContext(ctx, network, hostPort)
}

// IsLocalFault reports whether a failure to connect lies with this machine (no
// file descriptors, no route, no resolver) or its proxy, and so says nothing of the server.
func IsLocalFault(err error) bool {
	if errors.Is(err, ErrProxy) {
		return true
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		// The resolver keeps only the text of its socket's error.
		if strings.HasSuffix(dns.Err, syscall.ECONNREFUSED.Error()) {
			return true
		}
		for _, errno := range localErrnos() {
			if strings.HasSuffix(dns.Err, errno.Error()) {
				return true
			}
		}
		return false
	}
	for _, errno := range localErrnos() {
		if errors.Is(err, errno) {
			return true
		}
	}
	return false
}

func localErrnos() []syscall.Errno {
	return []syscall.Errno{
		syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM, syscall.EADDRNOTAVAIL,
		syscall.EAFNOSUPPORT, syscall.ENETUNREACH, syscall.ENETDOWN, syscall.EACCES, syscall.EPERM,
		// Winsock's numbers for the same conditions; no other system goes that high.
		10013, 10024, 10047, 10049, 10050, 10051, 10055,
	}
}
