package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"
)

// DialContext connects to hostPort. It decides on each address just before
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

// ProbeTransport is for the requests of a run, which must reach a server directly: a proxy would
// make the connection in the guard's place, and change what is observed. All else uses Client.
func (p Policy) ProbeTransport() *http.Transport {
	return &http.Transport{
		DialContext:            p.DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		IdleConnTimeout:        30 * time.Second,
		MaxIdleConns:           64,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

// Client makes the HTTP client for every request that is no part of a run. It dials through the
// policy, and ignores proxy variables. Give each request a deadline.
func (p Policy) Client() *http.Client {
	return &http.Client{Transport: p.ProbeTransport()}
}

// IsLocalFault reports whether a failure to connect lies with this machine (no
// file descriptors, no route, no resolver) and so says nothing of the server.
func IsLocalFault(err error) bool {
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
