package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcplookout/lookout/internal/text"
)

// The grants.
const (
	authorizationCode = "authorization_code"
	clientCredentials = "client_credentials"
)

const (
	// renewEarly keeps a token from expiring in the middle of a run.
	renewEarly = time.Minute
	maxToken   = 64 << 10
)

// deniedError is the authorization server's considered no, as opposed to its being out of order.
type deniedError struct{ code, description string }

func (e *deniedError) Error() string {
	if e.description == "" {
		return fmt.Sprintf("the authorization server says %q", text.Line(e.code, 60))
	}
	return fmt.Sprintf("the authorization server says %q", text.Line(e.code+": "+e.description, 240))
}

func (r *record) machineGrant() url.Values {
	grant := url.Values{"grant_type": {clientCredentials}}
	if len(r.Requested) > 0 {
		grant.Set("scope", strings.Join(r.Requested, " "))
	}
	return grant
}

// obtain trades a grant for tokens. Every grant goes through the client-credentials request, which
// takes any parameters: oauth2's own refresh would leave the resource indicator out.
func (r *record) obtain(ctx context.Context, web *http.Client, grant url.Values) error {
	grant.Set("resource", r.Resource)
	if err := r.addAssertion(grant); err != nil {
		return err
	}
	// The style is never left to be detected, which would send a single-use grant twice.
	config := clientcredentials.Config{ClientID: r.Client.ID, ClientSecret: r.Secrets.ClientSecret, TokenURL: r.TokenEndpoint,
		EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams}
	if r.Client.Method == secretBasic {
		config.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, web))
	if err != nil {
		return r.explain(err, grant)
	}
	switch {
	case !strings.EqualFold(token.Type(), "bearer"):
		return fmt.Errorf("the authorization server gave a token of type %q, and only bearer tokens are supported", text.Line(token.Type(), 40))
	case max(len(token.AccessToken), len(token.RefreshToken)) > maxToken:
		return fmt.Errorf("the authorization server gave a token over the limit of %d KiB", maxToken>>10)
	case !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return errors.New("the authorization server gave a token that cannot be sent in a header")
	}
	r.Secrets.Access, r.Secrets.Refresh = token.AccessToken, cmp.Or(token.RefreshToken, r.Secrets.Refresh)
	r.Renews, r.Expires, r.RenewAt = r.Secrets.Refresh != "" || r.Grant == clientCredentials, nil, time.Time{}
	if end := token.Expiry.UTC(); !token.Expiry.IsZero() {
		r.Expires, r.RenewAt = &end, end.Add(-min(renewEarly, time.Until(end)/2))
	}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		r.Scopes = scopesIn(granted)
	}
	return nil
}

// explain quotes no body, and takes out of a description what the request held: servers echo that.
func (r *record) explain(err error, sent url.Values) error {
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return unreachable(r.TokenEndpoint, err)
	}
	status := answer.Response.StatusCode
	passing := status >= 500 || status == http.StatusTooManyRequests || answer.ErrorCode == "temporarily_unavailable" || answer.ErrorCode == "server_error"
	if passing || answer.ErrorCode == "" && status != http.StatusBadRequest && status != http.StatusUnauthorized {
		return fmt.Errorf("%s answered HTTP %d", shown(r.TokenEndpoint), status)
	}
	denial := &deniedError{cmp.Or(answer.ErrorCode, http.StatusText(status)), answer.ErrorDescription}
	for _, secret := range []string{r.Secrets.Access, r.Secrets.Refresh, r.Secrets.ClientSecret, sent.Get("code"), sent.Get("client_assertion")} {
		if secret != "" {
			denial.code = strings.ReplaceAll(denial.code, secret, "REDACTED")
			denial.description = strings.ReplaceAll(denial.description, secret, "REDACTED")
		}
	}
	return denial
}

// addAssertion authenticates a client that has a private key (RFC 7523).
func (r *record) addAssertion(form url.Values) error {
	if r.Client.Method != privateKeyJWT {
		return nil
	}
	method, key, err := parseKey(r.Secrets.ClientKey)
	if err != nil {
		return err
	}
	now := time.Now()
	assertion, err := jwt.NewWithClaims(method, jwt.MapClaims{
		"iss": r.Client.ID, "sub": r.Client.ID, "aud": r.Issuer, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix(),
	}).SignedString(key)
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", assertion)
	return err
}

func parseKey(pem string) (jwt.SigningMethod, any, error) {
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(pem)); err == nil {
		if method := map[int]jwt.SigningMethod{256: jwt.SigningMethodES256, 384: jwt.SigningMethodES384, 521: jwt.SigningMethodES512}[key.Params().BitSize]; method != nil {
			return method, key, nil
		}
	}
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem)); err == nil {
		return jwt.SigningMethodRS256, key, nil
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM([]byte(pem)); err == nil {
		return jwt.SigningMethodEdDSA, key, nil
	}
	return nil, nil, errors.New("--client-key takes an unencrypted RSA, ECDSA or Ed25519 private key in PEM form")
}

// revoke asks the authorization server to end the tokens (RFC 7009).
func (r *record) revoke(ctx context.Context) error {
	if r.RevocationEndpoint == "" {
		return errors.New("the authorization server offers no way to revoke tokens")
	}
	for _, token := range []struct{ kind, value string }{{"refresh_token", r.Secrets.Refresh}, {"access_token", r.Secrets.Access}} {
		if token.value == "" {
			continue
		}
		status, err := r.postRevocation(ctx, url.Values{"token": {token.value}, "token_type_hint": {token.kind}})
		// A self-contained access token often cannot be revoked, and is short-lived where it can be refreshed.
		if token.kind == "access_token" && r.Secrets.Refresh != "" {
			break
		}
		if err != nil {
			return err
		} else if status >= 300 {
			return fmt.Errorf("%s answered HTTP %d", shown(r.RevocationEndpoint), status)
		}
	}
	return nil
}

func (r *record) postRevocation(ctx context.Context, form url.Values) (int, error) {
	if err := r.addAssertion(form); err != nil {
		return 0, err
	}
	if r.Client.Method != secretBasic {
		form.Set("client_id", r.Client.ID)
	}
	if r.Client.Method == secretPost {
		form.Set("client_secret", r.Secrets.ClientSecret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.RevocationEndpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if r.Client.Method == secretBasic {
		request.SetBasicAuth(url.QueryEscape(r.Client.ID), url.QueryEscape(r.Secrets.ClientSecret))
	}
	response, err := r.trustedClient().Do(request)
	if err != nil {
		return 0, unreachable(r.RevocationEndpoint, err)
	}
	return response.StatusCode, response.Body.Close()
}
