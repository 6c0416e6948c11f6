package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/mcplookout/lookout/internal/netguard"
)

// AddressRefused is the reason for a package that leads to an address which Confined does not allow.
const AddressRefused Reason = "address_refused"

// maxAtOnce bounds the packages that one process works on, each of which can take a core and gigabytes.
const maxAtOnce = 4

// Confined is the cache of an observatory. No package makes it contact an address that netguard
// refuses, apart from the registries in the user's own settings. It is safe for concurrent use.
type Confined struct {
	store Store
	slots chan struct{}

	mu sync.Mutex
	// npm holds the user's registries by scope, once they are known; "" is the usual one.
	npm map[string]*url.URL
}

// NewConfined returns the cache in a folder, with a disk budget.
func NewConfined(dir string, maxBytes int64) *Confined {
	return &Confined{store: Store{Dir: dir, MaxBytes: maxBytes}, slots: make(chan struct{}, min(maxAtOnce, max(2, runtime.NumCPU())))}
}

// confinement is what one package may reach.
type confinement struct {
	policy netguard.Policy
	// trusted is set for a package that the operator named, which may need the operator's logins.
	trusted bool
	// npmOptions keep any other package's dependencies from the registries of scopes, which are often private.
	npmOptions []string
	// registries are the user's own npm registries, as host:port.
	registries []string
}

// With waits for a free slot, and gives work a store for one package. Allow lists the non-public
// ranges that it may lead to. A trusted package's own registry may be private too.
func (c *Confined) With(ctx context.Context, spec Spec, trusted bool, allow []netip.Prefix, work func(*Store) error) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	store, policy := c.store, netguard.Policy{Allow: allow}
	var npmOptions, own []string
	switch spec.Ecosystem {
	case NPM:
		registries, err := c.npmRegistries(ctx)
		if err != nil {
			return err
		}
		if scope, _, scoped := strings.Cut(spec.Name, "/"); scoped && !trusted && registries[scope] != nil {
			return failure(Redirected, "its scope has a registry of its own in npm's settings here, which is used only for what the operator tracks")
		}
		for scope, registry := range registries {
			if trusted || scope == "" {
				policy, own = policy.Trusting(registry), append(own, netguard.HostPort(registry))
			} else {
				npmOptions = append(npmOptions, "--"+scope+":registry="+cmp.Or(registries[""], &url.URL{}).String())
			}
		}
	case OCI:
		if ref, err := name.ParseReference(spec.written()); err == nil && trusted {
			host := ref.Context().RegistryStr()
			policy = policy.Trusting(&url.URL{Scheme: "https", Host: host}).Trusting(&url.URL{Scheme: "http", Host: host})
		}
	}
	client := policy.Client()
	defer client.CloseIdleConnections()
	var refused atomic.Bool
	store.confined, store.Transport = &confinement{policy, trusted, npmOptions, own}, notingRefusals{client.Transport, &refused}
	err := work(&store)
	if err != nil && refused.Load() {
		return errAddressRefused()
	}
	return err
}

func errAddressRefused() *Error {
	return failure(AddressRefused, "it leads to an address that is not public, and nothing was sent there")
}

// notingRefusals tells a refusal from an outage, which the image library reports alike.
type notingRefusals struct {
	http.RoundTripper
	refused *atomic.Bool
}

func (n notingRefusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := n.RoundTripper.RoundTrip(request)
	if errors.Is(err, netguard.ErrRefused) {
		n.refused.Store(true)
	}
	return response, err
}

func (c *Confined) npmRegistries(ctx context.Context) (map[string]*url.URL, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.npm != nil {
		return c.npm, nil
	}
	work, err := c.store.newWork(ctx)
	if err != nil {
		return nil, err
	}
	defer work.discard()
	output, err := runTool(ctx, work.dir, nil, "npm", "config", "list", "--json", "--prefix="+work.dir, "--logs-max=0", "--no-update-notifier")
	var settings map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(output, &settings)
	}
	if err != nil {
		return nil, err
	}
	c.npm = map[string]*url.URL{}
	for key, value := range settings {
		var address string
		if scope, found := strings.CutSuffix(":"+key, ":registry"); found && json.Unmarshal(value, &address) == nil {
			if registry, err := url.Parse(address); err == nil {
				c.npm[strings.TrimPrefix(scope, ":")] = registry
			}
		}
	}
	return c.npm, nil
}

// runNPM sends a confined npm through a proxy that dials as the policy allows: npm fetches a
// dependency that is a URL before Lookout can refuse it.
func (s *Store) runNPM(ctx context.Context, dir string, args ...string) ([]byte, error) {
	if s.confined == nil {
		return runTool(ctx, dir, nil, "npm", args...)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := s.confined.policy.Client()
	defer client.CloseIdleConnections()
	p := &proxy{policy: s.confined.policy, transport: client.Transport}
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	args = append(args, s.confined.npmOptions...)
	address := "http://" + listener.Addr().String()
	// npm heeds NO_PROXY, in any letter case, whatever --noproxy says.
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(strings.ToLower(pair), "no_proxy=") })
	output, err := runToolWith(ctx, env, dir, "npm", append(args, "--proxy="+address, "--https-proxy="+address, "--noproxy=none.invalid")...)
	switch refused := p.refused.Load(); {
	case err == nil || refused == nil:
		return output, err
	case slices.Contains(s.confined.registries, *refused): // which is no doing of the package's
		return nil, failure(RegistryUnavailable, "the registry in npm's settings is at a reserved address; allow its range with --allow-net")
	}
	return nil, errAddressRefused()
}

type proxy struct {
	policy    netguard.Policy
	transport http.RoundTripper
	// refused is a host:port that the policy did not allow.
	refused atomic.Pointer[string]
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: p.transport, ErrorHandler: p.fail}).ServeHTTP(w, r)
		return
	}
	far, err := p.policy.Dial(r.Context(), &url.URL{Scheme: "https", Host: r.Host})
	if err != nil {
		p.fail(w, r, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(far, buffered)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}

func (p *proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, netguard.ErrRefused) {
		p.refused.Store(new(netguard.HostPort(r.URL)))
	}
	w.WriteHeader(http.StatusBadGateway)
}
