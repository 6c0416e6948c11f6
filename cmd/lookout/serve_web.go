package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/setup"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/server/claim"
	"github.com/mcplookout/lookout/tools"
	"github.com/mcplookout/lookout/watch/track"
)

// webFlags say how the observatory answers.
type webFlags struct {
	address                        string
	claimDNS                       string
	rateLimit                      int
	proxyRanges, requestableRanges []string

	server server.Options
	tools  tools.Options
	claims claim.Options
}

func (f *webFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.address, "listen", "127.0.0.1:8377", "the `HOST:PORT` to listen on")
	flags.IntVar(&f.rateLimit, "rate-limit", 0, "allow each client `N` requests a minute, 0 for no limit (default: 20 beyond loopback or with --public-url, else none)")
	flags.StringSliceVar(&f.proxyRanges, "trusted-proxy", nil, "a `CIDR` range of proxies whose forwarded headers count")
	flags.StringSliceVar(&f.requestableRanges, "allow-requests-to", nil, "a non-public `CIDR` range that callers may have Lookout contact")
	flags.StringVar(&f.claimDNS, "claim-dns", "", "the `IP[:PORT]` of the DNS server to ask for claims' TXT records (default: the system's)")
	flags.StringVar(&f.server.Contact, "contact", "", "the operator's e-mail `ADDRESS` or web page, which the site gives for appeals and questions about the probe")
	flags.BoolVar(&f.server.Private, "private", false, "ask every client for a token, on all but /healthz and /readyz")
	flags.BoolVar(&f.server.PublicMetrics, "public-metrics", false, "serve /metrics to every client (default: only to those who see what is private)")
}

func (f *webFlags) parse(cmd *cobra.Command) (err error) {
	if f.rateLimit < 0 {
		return errors.New("--rate-limit cannot be negative; 0 means no limit")
	}
	f.server.ConfigSchema = configSchema(cmd.Flags())
	if cmd.Flags().Changed("rate-limit") {
		f.server.RateLimit = &f.rateLimit
	}
	if f.claims.DNS, err = parseDNSServer(f.claimDNS); err != nil {
		return err
	}
	if f.server.TrustedProxies, err = netguard.ParseRanges(f.proxyRanges); err != nil {
		return fmt.Errorf("--trusted-proxy: %w", err)
	}
	if f.tools.AllowRequestsTo, err = netguard.ParseRanges(f.requestableRanges); err != nil {
		return fmt.Errorf("--allow-requests-to: %w", err)
	}
	return nil
}

func (f *webFlags) listen() (net.Listener, error) {
	if _, _, err := net.SplitHostPort(f.address); err != nil {
		return nil, fmt.Errorf("--listen %q is not of the form HOST:PORT, such as 127.0.0.1:8377", f.address)
	}
	listener, err := net.Listen("tcp", f.address)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		advice := "choose another address with --listen"
		if errors.Is(err, syscall.EADDRINUSE) {
			advice = "stop what is using it, or " + advice
		}
		return nil, fmt.Errorf("cannot listen on %s: %w; %s", f.address, failure.Err, advice)
	}
	return listener, err
}

func (f *webFlags) toolOptions(o *observatory, publicURL string) tools.Options {
	options := f.tools
	options.Store, options.Keys, options.PublicURL, options.Log = o.Store, o.ledger.Ring, publicURL, o.log
	return options
}

// serve answers HTTP until the context ends. Without tools it serves only health and metrics.
func (f *webFlags) serve(ctx context.Context, o *observatory, listener net.Listener, answers *tools.Server, publicURL string) (err error) {
	options := f.server
	options.Store, options.Keys, options.MCP, options.Listen, options.Log = o.Store, o.ledger.Ring, answers, listener.Addr(), o.log
	options.Metrics, options.Observe = o.metrics.Handler(), o.noteRequest
	options.Claims = f.claimService(o, publicURL)
	if publicURL != "" {
		if options.PublicURL, err = url.Parse(publicURL); err != nil {
			return err
		}
	}
	return server.Serve(ctx, listener, server.New(options), o.log)
}

// announce tracks the observatory itself, and tells the user how to connect to it.
func (c *serveCommand) announce(ctx context.Context, o *observatory, listening net.Addr) error {
	local := "http://" + reachableAt(listening).String()
	origin, self := local, local
	if public := c.probing.publicURL; public != "" {
		if origin = public; c.role == roleAPI {
			self = public // the workers may be on other machines
		}
	}
	if err := track.Self(ctx, o.Store, self+"/mcp", time.Now()); err != nil {
		return fmt.Errorf("tracking %s: %w", track.SelfRef, err)
	}
	o.log.Info().Stringer("address", listening).Msg("listening")
	add := setup.ClaudeAddLine(origin + "/mcp")
	if c.web.server.Private {
		add += ` --header 'Authorization: Bearer ${LOOKOUT_TOKEN}'`
	}
	_, err := fmt.Fprintf(c.stdout, "Lookout is serving at %s. To let Claude Code ask it:\n\n  %s\n\n%s\n\n", origin, add, c.whoSeesWhat(listening))
	return err
}

// reachableAt is where this machine reaches a listener, which may be on every interface.
func reachableAt(listening net.Addr) netip.AddrPort {
	at := listening.(*net.TCPAddr).AddrPort()
	if address := at.Addr().Unmap(); !address.IsUnspecified() {
		return netip.AddrPortFrom(address, at.Port())
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), at.Port())
}
