package login

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// How a client proves itself at the token endpoint.
const (
	public        = "none"
	secretBasic   = "client_secret_basic"
	secretPost    = "client_secret_post"
	privateKeyJWT = "private_key_jwt"
)

type client struct {
	ID     string `json:"id"`
	Method string `json:"method"`
}

// identify settles which client logs in: the one that the user named, else a metadata document if
// the authorization server reads those, else one that is registered now.
func (f *flow) identify(ctx context.Context, at *authority, redirectURL string, r *record) error {
	switch {
	case f.ClientKey != "":
		r.Client, r.Secrets.ClientKey = client{f.ClientID, privateKeyJWT}, f.ClientKey
	case f.ClientSecret != "":
		r.Client, r.Secrets.ClientSecret = client{f.ClientID, secretMethod(at)}, f.ClientSecret
	case f.ClientID != "":
		r.Client = client{f.ClientID, public}
	case f.ClientMetadata != "" && at.ClientIDMetadataDocumentSupported:
		r.Client = client{f.ClientMetadata, public}
	case at.RegistrationEndpoint != "":
		return f.register(ctx, at, redirectURL, r)
	case at.ClientIDMetadataDocumentSupported:
		return fmt.Errorf("%s does not register clients itself; name a client ID metadata document with --client-metadata, or %s", shown(at.Issuer), registerByHand)
	default:
		return fmt.Errorf("%s does not register clients itself; %s", shown(at.Issuer), registerByHand)
	}
	return nil
}

const registerByHand = "register one there, and give its --client-id and --redirect-url"

func secretMethod(at *authority) string {
	if methods := at.TokenEndpointAuthMethodsSupported; slices.Contains(methods, secretPost) && !slices.Contains(methods, secretBasic) {
		return secretPost
	}
	return secretBasic
}

// register makes a new client for each login (RFC 7591): servers forget old ones, and then show
// the person an error page that never comes back to us.
func (f *flow) register(ctx context.Context, at *authority, redirectURL string, r *record) error {
	wanted := &oauthex.ClientRegistrationMetadata{
		ClientName: "Lookout", ApplicationType: "native", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: public,
		GrantTypes: []string{authorizationCode}, ResponseTypes: []string{"code"},
	}
	if grants := at.GrantTypesSupported; len(grants) == 0 || slices.Contains(grants, "refresh_token") {
		wanted.GrantTypes = append(wanted.GrantTypes, "refresh_token")
	}
	if methods := at.TokenEndpointAuthMethodsSupported; len(methods) > 0 && !slices.Contains(methods, public) {
		wanted.TokenEndpointAuthMethod = secretMethod(at)
	}
	// Some servers hold a client to the scopes that it registered; others refuse any that are not their own.
	if !slices.ContainsFunc(r.Requested, func(scope string) bool {
		return len(at.ScopesSupported) > 0 && !slices.Contains(at.ScopesSupported, scope)
	}) {
		wanted.Scope = strings.Join(r.Requested, " ")
	}
	made, err := oauthex.RegisterClient(ctx, at.RegistrationEndpoint, wanted, f.web)
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil && f.guessed:
		return errors.New(f.url + " asks for credentials, but has no OAuth metadata and registers no clients; if it takes a fixed token, use --header")
	case err != nil:
		return fmt.Errorf("%w; %s", unreachable(at.RegistrationEndpoint, err), registerByHand)
	}
	r.Client = client{made.ClientID, made.TokenEndpointAuthMethod}
	switch {
	case made.ClientSecret == "" || r.Client.Method == public:
		r.Client.Method = public
		return nil
	case r.Client.Method != secretBasic && r.Client.Method != secretPost:
		r.Client.Method = secretMethod(at)
	}
	r.Secrets.ClientSecret = made.ClientSecret
	return nil
}
