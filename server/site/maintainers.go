package site

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/server/claim"
)

func maintainers(r *http.Request) (page, error) {
	return maintainersPage(entrance{Target: r.URL.Query().Get("target")}), nil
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

// postedForm is the only way by which a secret comes to do anything. The cookie only shows a claim,
// so there is nothing that another site's form could ride on.
func postedForm(r *http.Request) (url.Values, error) {
	if r.ParseForm() != nil {
		return nil, problem{http.StatusBadRequest, "That form cannot be read", "It is malformed. Go back and send it again."}
	}
	return r.PostForm, nil
}

func (s *Site) requestClaim(r *http.Request) (page, error) {
	form, err := postedForm(r)
	if err != nil {
		return page{}, err
	}
	target := form.Get("target")
	status, err := s.Claims.Request(r.Context(), target)
	if refusal, ok := errors.AsType[*claim.Refusal](err); ok {
		return maintainersPage(entrance{Target: target, NotRequested: refusal}), nil
	}
	if err != nil {
		return page{}, err
	}
	return s.toClaim(r, status, openClaim{Secret: status.Secret, New: true}, formResult{}), nil
}

func (s *Site) useClaim(r *http.Request) (page, error) {
	form, err := postedForm(r)
	if err != nil {
		return page{}, err
	}
	key := claim.Key{Target: form.Get("target"), Secret: strings.TrimSpace(form.Get("secret"))}
	status, done, err := s.act(r.Context(), key, form)
	result := formResult{Done: done}
	if refusal, ok := errors.AsType[*claim.Refusal](err); ok {
		// The claim is shown as it stands now, under why nothing was done.
		result = formResult{Refusal: refusal}
		status, err = s.Claims.Status(r.Context(), key)
	}
	if err != nil {
		return notOpened(key.Target, err)
	}
	return s.toClaim(r, status, openClaim{Secret: key.Secret}, result), nil
}

func notOpened(target string, err error) (page, error) {
	if refusal, ok := errors.AsType[*claim.Refusal](err); ok {
		return maintainersPage(entrance{Target: target, NotOpen: refusal}), nil
	}
	return page{}, err
}

// act does what the form's button says, and returns the words for having done it.
func (s *Site) act(ctx context.Context, key claim.Key, form url.Values) (status *claim.Status, done string, err error) {
	switch form.Get("action") {
	case "verify":
		status, err = s.Claims.Verify(ctx, key)
		done = "The token was found, and the claim is active."
	case "approve":
		status, err = s.Claims.Approve(ctx, key, claim.Reviewed{SurfaceFingerprint: form.Get("surface_fingerprint"), Digest: form.Get("digest")})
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
