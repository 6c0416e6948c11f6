package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcplookout/lookout/internal/netguard"
)

// approvalWait is how long a person has to log in and agree.
const approvalWait = 10 * time.Minute

// Approval is a request that a person must agree to in a browser.
type Approval struct {
	// URL is the page to open.
	URL string

	state   string
	answers chan url.Values
}

// Deliver takes the address at which the browser ended, for when that cannot reach this machine.
func (a *Approval) Deliver(pasted string) error {
	address, err := url.Parse(strings.Trim(pasted, " \t\r\n\"'<>"))
	if err != nil || !address.Query().Has("code") && !address.Query().Has("error") {
		return errors.New("that address has no code; paste all of the one at which the browser ends")
	}
	return a.answer(address.Query())
}

func (a *Approval) answer(query url.Values) error {
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(a.state)) != 1 {
		return errors.New("that address belongs to another attempt to log in")
	}
	select {
	case a.answers <- query:
	default: // the first answer counts
	}
	return nil
}

// ServeHTTP is the redirect's page. It repeats nothing that it was sent.
func (a *Approval) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	switch query := request.URL.Query(); {
	case a.answer(query) != nil:
		http.Error(w, "This is not the answer that Lookout is waiting for.", http.StatusBadRequest)
	case query.Has("error"):
		fmt.Fprintln(w, "The login was refused. The terminal says why.")
	default:
		fmt.Fprintln(w, "Lookout has the answer. Close this tab, and go back to the terminal.")
	}
}

// listen opens the redirect's port, and returns the redirect URL.
func listen(ctx context.Context, wanted string) (net.Listener, string, error) {
	hostPort := "127.0.0.1:0"
	if wanted != "" {
		address, err := netguard.ParseURL(wanted)
		if err != nil || address.Scheme != "http" || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, address.Hostname()) {
			return nil, "", errors.New("--redirect-url takes an http address on this machine, such as http://127.0.0.1:8976/callback")
		}
		hostPort = netguard.HostPort(address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", hostPort)
	if err != nil {
		return nil, "", fmt.Errorf("cannot wait for the browser's answer: %w", err)
	}
	return listener, cmp.Or(wanted, "http://"+listener.Addr().String()+"/callback"), nil
}

// authorize runs the authorization code grant, with PKCE.
func (f *flow) authorize(ctx context.Context, at *authority, r *record) error {
	if !slices.Contains(at.CodeChallengeMethodsSupported, "S256") {
		return fmt.Errorf("%s does not say that it supports PKCE with S256, without which an MCP client must not log in", shown(at.Issuer))
	}
	page, err := secureURL(at.AuthorizationEndpoint)
	if err != nil {
		return fmt.Errorf("the authorization endpoint of %s: %w", shown(at.Issuer), err)
	}
	listener, redirectURL, err := listen(ctx, f.RedirectURL)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := f.identify(ctx, at, redirectURL, r); err != nil {
		return err
	}

	verifier := oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", r.Resource)}
	if slices.Contains(r.Requested, offlineAccess) {
		options = append(options, oauth2.ApprovalForce) // OpenID providers ignore that scope without prompt=consent
	}
	config := oauth2.Config{ClientID: r.Client.ID, RedirectURL: redirectURL, Scopes: r.Requested, Endpoint: oauth2.Endpoint{AuthURL: page.String()}}
	approval := &Approval{state: rand.Text(), answers: make(chan url.Values, 1)}
	approval.URL = config.AuthCodeURL(approval.state, options...)
	answer, err := f.await(ctx, approval, listener)
	if err != nil {
		return err
	}
	// RFC 9207: not even an error is believed from another issuer.
	switch issuer := answer.Get("iss"); {
	case !answer.Has("iss") && at.AuthorizationResponseIssParameterSupported:
		return fmt.Errorf("the answer does not name its issuer, though %s says that its answers do", shown(at.Issuer))
	case answer.Has("iss") && issuer != at.Issuer:
		return fmt.Errorf("the answer comes from %s, not from %s", shown(issuer), shown(at.Issuer))
	case answer.Has("error"):
		return &deniedError{answer.Get("error"), answer.Get("error_description")}
	}
	return r.obtain(ctx, f.web, url.Values{"grant_type": {authorizationCode}, "code": {answer.Get("code")}, "code_verifier": {verifier}, "redirect_uri": {redirectURL}})
}

func (f *flow) await(ctx context.Context, approval *Approval, listener net.Listener) (url.Values, error) {
	server := &http.Server{Handler: approval, ReadHeaderTimeout: requestTimeout}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// The page is finished, but a connection that the browser opened in advance is not awaited.
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 200*time.Millisecond)
		defer cancel()
		_ = errors.Join(server.Shutdown(closing), server.Close())
	}()
	waiting, cancel := context.WithTimeoutCause(ctx, approvalWait, fmt.Errorf("no answer came from the browser in %.0f minutes", approvalWait.Minutes()))
	defer cancel()
	failed := make(chan error, 1)
	go func() {
		if err := f.Approve(waiting, approval); err != nil {
			failed <- err
		}
	}()
	select {
	case answer := <-approval.answers:
		return answer, nil
	case err := <-failed:
		return nil, err
	case <-waiting.Done():
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, context.Cause(waiting)
	}
}
