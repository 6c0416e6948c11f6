package site

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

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

// postedForm is the only way by which a secret comes, and it goes back only in private answers. There is
// no cookie, and so nothing that another site's form could ride on.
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
	return s.claimPage(r.Context(), claimView{Claim: status, Key: claim.Key{Target: status.EndpointURL, Secret: status.Secret}})
}

func (s *Site) useClaim(r *http.Request) (page, error) {
	form, err := postedForm(r)
	if err != nil {
		return page{}, err
	}
	ctx, view := r.Context(), claimView{Key: claim.Key{Target: form.Get("target"), Secret: form.Get("secret")}}
	view.Claim, view.Done, err = s.act(ctx, view.Key, form)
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
