package login

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcplookout/lookout/internal/netguard"
)

// The documents are fetched here because the SDK's functions refuse what companies run: a private
// address, a resource named by its origin, a site that answers every path with a page.

const (
	maxDocument = 1 << 20
	maxScopes   = 500
)

// challenge is what a server's WWW-Authenticate headers say.
type challenge struct {
	// made is false if the server asked for no credentials.
	made     bool
	metadata string
	scopes   []string
}

func parseChallenge(headers []string) challenge {
	found := challenge{made: true}
	parsed, _ := oauthex.ParseWWWAuthenticate(headers) // without it, the well-known addresses are tried
	for _, c := range parsed {
		if c.Scheme == "bearer" {
			found.metadata = cmp.Or(found.metadata, c.Params["resource_metadata"])
			found.scopes = union(found.scopes, scopesIn(c.Params["scope"]))
		}
	}
	return found
}

// scopesIn keeps the words that OAuth allows as scopes, all of which can be printed.
func scopesIn(lists ...string) []string {
	scopes := []string{}
	for word := range strings.FieldsSeq(strings.Join(lists, " ")) {
		if len(scopes) < maxScopes && !strings.ContainsFunc(word, func(r rune) bool { return r < '!' || r > '~' }) {
			scopes = union(scopes, []string{word})
		}
	}
	return scopes
}

func union(scopes, more []string) []string {
	for _, scope := range more {
		if !slices.Contains(scopes, scope) {
			scopes = append(slices.Clip(scopes), scope)
		}
	}
	return scopes
}

// authority is where to log in for a server, and what to ask for.
type authority struct {
	oauthex.AuthServerMeta
	resource string
	scopes   []string
}

func (f *flow) discover(ctx context.Context, asked challenge) (*authority, error) {
	resource, err := f.resourceMetadata(ctx, asked)
	if err != nil {
		return nil, err
	}
	// 2025-03-26 has no resource metadata: the server's origin is the authorization server.
	legacy := resource == nil
	if legacy {
		resource = &oauthex.ProtectedResourceMetadata{Resource: strings.TrimSuffix(withoutQuery(f.target), "/"), AuthorizationServers: []string{netguard.Origin(f.target)}}
	}
	issuer, err := f.chooseIssuer(resource.AuthorizationServers)
	if err != nil {
		return nil, err
	}
	found := &authority{resource: resource.Resource, scopes: asked.scopes}
	if len(found.scopes) == 0 {
		found.scopes = scopesIn(resource.ScopesSupported...)
	}
	metadata, err := f.serverMetadata(ctx, issuer)
	switch {
	case err != nil:
		return nil, err
	case metadata != nil:
		found.AuthServerMeta = *metadata
	case !legacy:
		return nil, fmt.Errorf("the authorization server %s publishes no metadata", shown(issuer))
	case !asked.made:
		return nil, fmt.Errorf("%s asks for no login, and offers none", f.url)
	default:
		found.AuthServerMeta = oauthex.AuthServerMeta{Issuer: issuer, CodeChallengeMethodsSupported: []string{"S256"},
			AuthorizationEndpoint: issuer + "/authorize", TokenEndpoint: issuer + "/token", RegistrationEndpoint: issuer + "/register"}
		f.guessed = true
	}
	if _, err := secureURL(found.TokenEndpoint); err != nil {
		return nil, fmt.Errorf("the token endpoint of %s: %w", shown(issuer), err)
	}
	// It is trusted later, so the token endpoint, which is vetted now, must vouch for it.
	if !sameOrigin(found.RevocationEndpoint, found.TokenEndpoint) {
		found.RevocationEndpoint = ""
	}
	return found, nil
}

// resourceMetadata returns nil if the server has none (RFC 9728).
func (f *flow) resourceMetadata(ctx context.Context, asked challenge) (*oauthex.ProtectedResourceMetadata, error) {
	root := netguard.Origin(f.target) + "/.well-known/oauth-protected-resource"
	addresses := []string{root + strings.TrimSuffix(f.target.EscapedPath(), "/"), root}
	if link, err := f.target.Parse(asked.metadata); err == nil && asked.metadata != "" {
		addresses = slices.Insert(addresses, 0, link.String())
	}
	resource, err := firstDocument(ctx, f.web, addresses, func(m *oauthex.ProtectedResourceMetadata) bool { return m.Resource != "" })
	if resource != nil && !covers(resource.Resource, f.target) {
		return nil, fmt.Errorf("%s describes itself as the resource %s; a token for that is not sent to another address, so log in to the one that you mean", f.url, shown(resource.Resource))
	}
	return resource, err
}

// covers reports whether a resource's identifier is the URL, or stands above it on its origin.
func covers(resource string, target *url.URL) bool {
	named, err := netguard.ParseURL(resource)
	return err == nil && netguard.Origin(named) == netguard.Origin(target) &&
		strings.HasPrefix(target.JoinPath().Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}

func (f *flow) chooseIssuer(named []string) (string, error) {
	if len(named) == 0 {
		return "", fmt.Errorf("%s names no authorization server; if it takes a fixed token, use --header", f.url)
	}
	for _, issuer := range named {
		if f.Issuer == "" || sameIssuer(issuer, f.Issuer) {
			return issuer, nil
		}
	}
	return "", fmt.Errorf("%s names %s as its authorization server, not %s; if that is right, name it with --issuer", f.url, shown(named[0]), shown(f.Issuer))
}

// serverMetadata returns nil if the issuer has none (RFC 8414, OpenID Connect Discovery).
func (f *flow) serverMetadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	address, err := secureURL(issuer)
	if err != nil {
		return nil, fmt.Errorf("the authorization server of %s: %w", f.url, err)
	}
	origin, path := netguard.Origin(address), strings.TrimSuffix(address.EscapedPath(), "/")
	metadata, err := firstDocument(ctx, f.web, []string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	}, func(m *oauthex.AuthServerMeta) bool { return m.Issuer != "" })
	if metadata != nil && !sameIssuer(metadata.Issuer, issuer) {
		return nil, fmt.Errorf("the metadata of %s is for another issuer, %s, and must not be used", shown(issuer), shown(metadata.Issuer))
	}
	return metadata, err
}

// firstDocument returns nil only if every address said that it has no such document.
func firstDocument[T any](ctx context.Context, web *http.Client, addresses []string, is func(*T) bool) (*T, error) {
	var trouble error
	for i, address := range addresses {
		if slices.Contains(addresses[:i], address) {
			continue
		}
		body, err := get(ctx, web, address)
		if document := new(T); json.Unmarshal(body, document) == nil && is(document) {
			return document, nil
		}
		if trouble == nil && err != nil {
			trouble = unreachable(address, err)
		}
	}
	return nil, trouble
}

func get(ctx context.Context, web *http.Client, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	response, err := web.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status >= 500 || status == http.StatusTooManyRequests:
		return nil, fmt.Errorf("it answered HTTP %d", status)
	case status != http.StatusOK:
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
	if len(body) > maxDocument {
		return nil, fmt.Errorf("the document is over the limit of %d MiB", maxDocument>>20)
	}
	return []byte(strings.TrimPrefix(string(body), "\ufeff")), err
}

// sameIssuer overlooks a final slash, which servers often add on one side only.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func sameOrigin(a, b string) bool {
	first, errA := netguard.ParseURL(a)
	second, errB := netguard.ParseURL(b)
	return errA == nil && errB == nil && netguard.Origin(first) == netguard.Origin(second)
}

func withoutQuery(u *url.URL) string { return netguard.Origin(u) + u.EscapedPath() }
