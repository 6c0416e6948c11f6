package site

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/mcplookout/lookout/internal/claim"
)

// A secret travels only in the bodies of POSTs and of their private answers. There is no cookie, and
// so nothing that another site's form could ride on.
func (s *Site) claimRoutes(handle func(pattern string, handler http.Handler)) {
	handle("GET /maintainers", s.serve(func(r *http.Request) (page, error) {
		return maintainersPage(entrance{Target: r.URL.Query().Get("target")}), nil
	}))
	handle("POST /maintainers", s.posted(s.serve(s.requestClaim).ServeHTTP))
	handle("POST /maintainers/claim", s.posted(s.useClaim))
	handle("GET /maintainers/claim", http.RedirectHandler("/maintainers#open", http.StatusSeeOther))
}

// entrance is the two forms that lead to a claim, with why one of them was refused.
type entrance struct {
	Target                string
	NotRequested, NotOpen *claim.Refusal
}

func maintainersPage(e entrance) page {
	p := page{Template: "maintainers", Title: "For maintainers", Section: "/maintainers", Data: e}
	if refusal := cmp.Or(e.NotRequested, e.NotOpen); refusal != nil {
		p.Status = refusal.HTTPStatus()
	}
	return p
}

// posted reads a form before its page takes a turn, since a client can send one slowly.
func (s *Site) posted(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ParseForm() != nil {
			s.fail(w, r, problem{http.StatusBadRequest, "That form cannot be read", "It is malformed or too large. Go back and send it again."})
			return
		}
		next(w, r)
	})
}

func (s *Site) requestClaim(r *http.Request) (page, error) {
	target := r.PostForm.Get("target")
	status, err := s.Claims.Request(r.Context(), target)
	if refusal, ok := errors.AsType[*claim.Refusal](err); ok {
		return maintainersPage(entrance{Target: target, NotRequested: refusal}), nil
	}
	if err != nil {
		return page{}, err
	}
	return s.claimPage(r.Context(), claimView{Claim: status, Key: claim.Key{Target: status.EndpointURL, Secret: status.Secret}})
}

func (s *Site) useClaim(w http.ResponseWriter, r *http.Request) {
	ctx, form := r.Context(), r.PostForm
	view := claimView{Key: claim.Key{Target: form.Get("target"), Secret: form.Get("secret")}}
	var err error
	act := sync.OnceFunc(func() { view.Claim, view.Done, err = s.act(ctx, view.Key, form) })
	if form.Get("action") == "verify" {
		act() // it waits for a stranger's server, which must not hold a turn
	}
	s.serve(func(*http.Request) (page, error) {
		act()
		return s.afterAct(ctx, view, err)
	}).ServeHTTP(w, r)
}

func (s *Site) afterAct(ctx context.Context, view claimView, err error) (page, error) {
	if errors.As(err, &view.Refusal) {
		// The claim is shown as it stands now, under why nothing was done.
		view.Claim, err = s.Claims.Status(ctx, view.Key)
	}
	if refusal, ok := errors.AsType[*claim.Refusal](err); ok {
		return maintainersPage(entrance{Target: view.Key.Target, NotOpen: refusal}), nil
	}
	if err != nil {
		return page{}, err
	}
	return s.claimPage(ctx, view)
}

// act does what the form's button says, and returns the words for having done it.
func (s *Site) act(ctx context.Context, key claim.Key, form url.Values) (status *claim.Status, done string, err error) {
	switch form.Get("action") {
	case "verify":
		status, err = s.Claims.Verify(ctx, key)
		done = "The token was found, and the claim is active."
	case "approve":
		status, err = s.Claims.Approve(ctx, key, form.Get("surface_fingerprint"))
		done = "The list is approved as the baseline."
	case "interval":
		hours, notANumber := strconv.Atoi(form.Get("interval_hours"))
		if notANumber != nil {
			hours = -1 // which is refused with the range
		}
		status, err = s.Claims.Choose(ctx, key, claim.Choices{IntervalHours: &hours})
		done = "The interval is saved."
	case "opt-out":
		status, err = s.Claims.Choose(ctx, key, claim.Choices{OptedOut: new(true)})
		done = "The endpoint has opted out. The daily recheck of your token is the only contact left."
	case "opt-in":
		status, err = s.Claims.Choose(ctx, key, claim.Choices{OptedOut: new(false)})
		done = "The opt-out has ended."
	case "release":
		status, err = s.Claims.Release(ctx, key)
		done = "You can remove the token now."
	default:
		status, err = s.Claims.Status(ctx, key)
	}
	return status, done, err
}
