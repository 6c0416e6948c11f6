package packages

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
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
// refuses, apart from the registries that the operator chose. It is safe for concurrent use.
type Confined struct {
	store   Store
	mirrors Mirrors
	slots   chan struct{}
}

// Mirrors stand in for the public registries, and hold nothing private. "" means the public one.
type Mirrors struct{ NPM, PyPI string }

// NewConfined returns the cache in a folder, with a disk budget.
func NewConfined(dir string, maxBytes int64, mirrors Mirrors) *Confined {
	return &Confined{store: Store{Dir: dir, MaxBytes: maxBytes}, mirrors: mirrors, slots: make(chan struct{}, min(maxAtOnce, max(2, runtime.NumCPU())))}
}

// confinement is what one package may reach.
type confinement struct {
	policy netguard.Policy
	// trusted is set for a package that the operator named. Any other is fetched without the operator's
	// registries and logins: they may lead to private packages, whose tools would then be published.
	trusted bool
	mirrors Mirrors
	// registries are the npm registries that the operator chose, as host:port.
	registries []string
}

// publicOnly reports whether the user's own settings are withheld.
func (s *Store) publicOnly() bool { return s.confined != nil && !s.confined.trusted }

// With waits for a free slot, and gives work a store for one package. Allow lists the non-public
// ranges that it may lead to. A trusted package's own registry may be private too.
func (c *Confined) With(ctx context.Context, spec Spec, trusted bool, allow []netip.Prefix, work func(*Store) error) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	store, policy := c.store.Batch(), netguard.Policy{Allow: allow}
	var own []string
	switch spec.Ecosystem {
	case NPM:
		registries, err := c.npmRegistries(ctx, store, spec, trusted)
		if err != nil {
			return err
		}
		for _, address := range registries {
			if registry, err := url.Parse(address); err == nil && registry.Host != "" {
				policy, own = policy.Trusting(registry), append(own, netguard.HostPort(registry))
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
	store.confined, store.Transport = &confinement{policy, trusted, c.mirrors, own}, notingRefusals{client.Transport, &refused}
	err := work(store)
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

func (c *Confined) npmRegistries(ctx context.Context, store *Store, spec Spec, trusted bool) ([]string, error) {
	settings, err := store.npmSettings(ctx)
	switch {
	case err != nil:
		return nil, err
	case !trusted && settings.scopeRegistry(spec.Name) != "":
		return nil, failure(Redirected, "its scope has a registry of its own in npm's settings here, which is used only for what the operator tracks")
	case !trusted:
		return []string{cmp.Or(c.mirrors.NPM, settings.Registry)}, nil
	}
	registries := []string{settings.registry("")}
	for key, address := range settings.values {
		if strings.HasSuffix(key, ":registry") {
			registries = append(registries, address)
		}
	}
	return registries, nil
}

// environWithout leaves out the variables whose names, in any letter case, start with one of the prefixes.
func environWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(pair), prefix) })
	})
}

// publicUV is the environment of a uv that has none of the user's indexes and logins.
func (r *Resolved) publicUV() []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(strings.ToUpper(pair), "UV_") && !containsAny(pair[:strings.IndexByte(pair+"=", '=')], "UV_PYTHON", "UV_HTTP_", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS")
	})
	if env = append(env, "UV_NO_CONFIG=1", "NETRC="+os.DevNull, "UV_CREDENTIALS_DIR="+r.work.dir); r.store.confined.mirrors.PyPI != "" {
		env = append(env, "UV_DEFAULT_INDEX="+r.store.confined.mirrors.PyPI)
	}
	return env
}

// runNPM sends a confined npm through a proxy that dials as the policy allows: npm fetches a
// dependency that is a URL before Lookout can refuse it.
func (r *Resolved) runNPM(ctx context.Context, settings *npmSettings, dir string, args ...string) ([]byte, error) {
	s := r.store
	// npm would look for its global settings under the --prefix that it is given.
	if !s.publicOnly() {
		args = append(args, "--globalconfig="+settings.GlobalConfig)
	}
	if s.confined == nil {
		return runTool(ctx, dir, nil, "npm", args...)
	}
	// npm heeds NO_PROXY, in any letter case, whatever --noproxy says.
	env := environWithout("no_proxy=")
	if s.publicOnly() {
		env = append(environWithout("no_proxy=", "npm_config_"), "npm_config_registry="+s.confined.mirrors.NPM, "npm_config_cafile="+settings.values["cafile"])
		args = append(args, "--userconfig="+filepath.Join(r.work.dir, "no-user"), "--globalconfig="+filepath.Join(r.work.dir, "no-global"))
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
	address := "http://" + listener.Addr().String()
	output, err := runToolWith(ctx, env, dir, "npm", append(args, "--proxy="+address, "--https-proxy="+address, "--noproxy=none.invalid")...)
	switch refused := p.refused.Load(); {
	case err == nil || refused == nil:
		return output, err
	case slices.Contains(s.confined.registries, *refused): // which is no doing of the package's
		return nil, failure(RegistryUnavailable, "npm's registry is at a reserved address; allow its range with --allow-net")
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
