package netguard

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

const (
	// tunnelTimeout bounds the wait for a proxy to connect.
	tunnelTimeout = 30 * time.Second
	// glanceTimeout bounds the lookup of a name that the proxy is given, where we may have no resolver.
	glanceTimeout = time.Second
	maxTunnelHead = 64 << 10
	// maxTunnelAddresses bounds the addresses of one name that are tried.
	maxTunnelAddresses = 3
)

// ErrProxy is wrapped by every failure to get a tunnel that can be the proxy's own trouble, or its
// policy, and so says nothing of the server.
var ErrProxy = errors.New("no connection through the proxy")

// errServerRefused is the one failure that is not: the proxy says, in so many words, that it got as far as the server.
var errServerRefused = errors.New("the server refused the connection")

// ProxyOf returns the host of the proxy through which a URL is reached, or "" for none.
func ProxyOf(address string) string {
	if u, err := url.Parse(address); err == nil {
		if via, _ := proxyFor(u); via != nil {
			return via.Host
		}
	}
	return ""
}

// proxyFor follows HTTPS_PROXY, HTTP_PROXY and NO_PROXY. It returns nil for a direct connection.
func proxyFor(u *url.URL) (*url.URL, error) {
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil && addr.IsUnspecified() || strings.HasSuffix(u.Hostname(), ".localhost") {
		return nil, nil
	}
	settings := httpproxy.FromEnvironment()
	written := settings.HTTPProxy
	if u.Scheme == "https" {
		written = settings.HTTPSProxy
	}
	if written == "" {
		return nil, nil
	}
	// The library only decides whether to use it. It would go round a proxy whose URL it cannot read.
	settings.HTTPProxy, settings.HTTPSProxy = "proxy", "proxy"
	if used, err := settings.ProxyFunc()(u); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrProxy, err)
	} else if used == nil {
		return nil, nil
	}
	if written = strings.TrimSpace(written); !strings.Contains(written, "://") {
		written = "http://" + written
	}
	via, err := url.Parse(written)
	if err != nil || via.Hostname() == "" || strings.Contains(via.Path+via.RawQuery+via.Fragment, "@") {
		return nil, fmt.Errorf("%w: %s_PROXY is not a URL; percent-encode the punctuation in its password", ErrProxy, strings.ToUpper(u.Scheme))
	}
	return via, nil
}

// Dial connects to the host of an http or https URL, through the environment's proxy if it has one.
// Plain http is tunnelled too, so that a proxy's own pages are never taken for the server's.
func (p Policy) Dial(ctx context.Context, u *url.URL) (net.Conn, error) {
	via, err := proxyFor(u)
	if err != nil {
		return nil, err
	} else if via == nil {
		return p.DialContext(ctx, "tcp", HostPort(u))
	}
	// A trace in ctx must not take the connection to the proxy for one to the server.
	untraced, cancel := context.WithTimeout(context.Background(), tunnelTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	targets, err := p.vet(untraced, u)
	refusals := 0
	for _, target := range targets {
		var conn net.Conn
		if conn, err = tunnel(untraced, via, target); err == nil {
			return conn, nil
		} else if errors.Is(err, errServerRefused) {
			refusals++
		}
	}
	switch {
	case refusals > 0 && refusals == len(targets):
		return nil, fmt.Errorf("%w, says the proxy %s", errServerRefused, via.Host)
	case errors.Is(err, ErrRefused):
		return nil, err
	case untraced.Err() != nil:
		err = errors.New("it did not connect in time")
	}
	// The cause is kept as text, since callers read a resolver's or socket's error as the server's.
	return nil, fmt.Errorf("%w %s: %s", ErrProxy, via.Host, err.Error())
}

// vet returns what to ask the proxy for. That is an address which the policy allows, so that the
// proxy's resolver cannot give another, unless the name is one that the operator chose.
func (p Policy) vet(ctx context.Context, u *url.URL) (targets []string, err error) {
	hostPort := HostPort(u)
	if _, err := netip.ParseAddr(u.Hostname()); err == nil {
		if err := p.CheckURL(u); err != nil {
			return nil, err
		}
		return []string{hostPort}, nil
	}
	byName := p.ProxyByName || slices.Contains(p.trusted, hostPort)
	if byName {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, glanceTimeout)
		defer cancel()
	}
	addresses, err := cmp.Or(p.resolver, resolver(net.DefaultResolver)).LookupNetIP(ctx, "ip", u.Hostname())
	if err != nil && !byName {
		return nil, errors.New("the name did not resolve on this machine, so its address could not be vetted")
	}
	// Few proxies have a route for IPv6.
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.Unmap().BitLen() - b.Unmap().BitLen() })
	var refusal error
	for _, addr := range addresses {
		if err := p.Check(hostPort, addr); err != nil {
			refusal = err
		} else if len(targets) < maxTunnelAddresses {
			targets = append(targets, net.JoinHostPort(addr.Unmap().String(), Port(u)))
		}
	}
	switch {
	case byName && refusal == nil:
		return []string{hostPort}, nil
	case len(targets) == 0:
		return nil, cmp.Or(refusal, errors.New("the name has no address"))
	}
	return targets, nil
}

type resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// tunnel opens a connection through the proxy, whose own address is the operator's choice.
func tunnel(ctx context.Context, via *url.URL, target string) (conn net.Conn, err error) {
	switch via.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", HostPort(via))
	case "https":
		conn, err = (&tls.Dialer{Config: &tls.Config{RootCAs: Roots()}}).DialContext(ctx, "tcp", HostPort(via))
	default:
		socks, err := proxy.FromURL(via, proxy.Direct)
		if err != nil {
			return nil, errors.New("its URL must start with http://, https:// or socks5://")
		}
		conn, err := socks.(proxy.ContextDialer).DialContext(ctx, "tcp", target)
		// The library gives the reply's code only as text.
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Err.Error() == "unknown error connection refused" {
			err = errServerRefused
		}
		return conn, err
	}
	if err != nil {
		return nil, withTrustHint(err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = connect(conn, via, target)
	if !stop() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(err, ctx.Err())
	}
	return conn, nil
}

func connect(conn net.Conn, via *url.URL, target string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{"User-Agent": {UserAgent("")}}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// In HTTP and TLS the client speaks first, so the reader can hold nothing of the server's.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxTunnelHead)), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return errors.New("it gave no HTTP answer")
	case response.StatusCode == http.StatusProxyAuthRequired || response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("it wants a user name and password in its URL that it accepts (HTTP %d)", response.StatusCode)
	case response.StatusCode/100 == 5 && reportsRefusal(response.Header):
		return errServerRefused
	case response.StatusCode/100 != 2:
		return fmt.Errorf("it answered HTTP %d; a host that is reached without it belongs in NO_PROXY", response.StatusCode)
	}
	return nil
}

// reportsRefusal reads RFC 9209's header, and Squid's with the errno of Linux or of the BSDs. A bare status
// is not enough: a proxy gives the same for a name that it cannot resolve, or a network that it has no route to.
func reportsRefusal(header http.Header) bool {
	standard, _ := regexp.MatchString(`^[^,]*;\s*error=connection_refused\b`, header.Get("Proxy-Status"))
	return standard || slices.Contains([]string{"ERR_CONNECT_FAIL 111", "ERR_CONNECT_FAIL 61"}, header.Get("X-Squid-Error"))
}
