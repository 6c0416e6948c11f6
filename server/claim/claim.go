// Package claim lets a maintainer prove control of one endpoint, with no account, and then approve
// its baseline, choose its interval or opt out.
package claim

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

const (
	tokenPrefix  = "lookout-claim-"
	secretPrefix = "lookout-secret-"

	// keptFor is how long a claim stays pending, and how long one that has ended can be looked at.
	keptFor     = 7 * 24 * time.Hour
	mostPending = 100_000

	// In an hour: claims asked for and proofs looked for by one caller, and changes to one endpoint.
	requestsPerHour, verificationsPerHour, changesPerHour = 10, 60, 30
	// fetchesPerMinute is how often callers can have one host asked for the file.
	fetchesPerMinute = 10
	mostVerifying    = 16
)

// Options configures a Service. Ledger is required.
type Options struct {
	// Ledger gives the archive, the keys and the clock.
	Ledger ledger.Log
	// Allow lists the non-public ranges from which a proof file may be fetched.
	Allow []netip.Prefix
	// DNS is the server that is asked for TXT records; the zero value means the system's.
	DNS       netip.AddrPort
	PublicURL string
	Log       zerolog.Logger
}

// Service keeps one archive's claims. It is safe for concurrent use.
type Service struct {
	options  Options
	store    *store.Store
	views    *report.Views
	resolver *net.Resolver

	requests, verifications, changes, fetches *limit.Quota
	verifying                                 chan struct{}
	// files holds the latest reading of each origin's file, for when its host's quota is used up.
	files *lru.Cache[string, datedReading]
}

// New returns a Service.
func New(options Options) *Service {
	files, _ := lru.New[string, datedReading](64) // only a size below one fails
	return &Service{options: options, store: options.Ledger.Archive, views: report.New(options.Ledger, report.Agents), resolver: newResolver(options.DNS),
		requests: limit.NewQuota(requestsPerHour, time.Hour), verifications: limit.NewQuota(verificationsPerHour, time.Hour),
		changes: limit.NewQuota(changesPerHour, time.Hour), fetches: limit.NewQuota(fetchesPerMinute, time.Minute),
		verifying: make(chan struct{}, mostVerifying), files: files}
}

// Key opens one claim.
type Key struct {
	// Target names the endpoint, so that a secret cannot act on another than the one that was meant.
	Target string
	Secret string
}

// held is a claim with its endpoint, as they were read together.
type held struct {
	store.Claim
	endpoint store.Endpoint
}

// Request starts a claim on the endpoint that a target names. Only this answer has the secret.
func (s *Service) Request(ctx context.Context, target string) (*Status, error) {
	e, err := s.resolve(ctx, target)
	if err != nil {
		return nil, err
	}
	if err := s.spend(s.requests, limit.Caller(ctx), "Your address has asked for %d claims within an hour."); err != nil {
		return nil, err
	}
	secret := secretPrefix + randomText()
	c := store.Claim{EndpointID: e.ID, Token: tokenPrefix + randomText(), Status: store.ClaimPending, StatusAt: s.now()}
	if err := s.store.Claims.Request(ctx, c, hash(secret), mostPending); err != nil {
		return nil, fmt.Errorf("storing a claim: %w", err)
	}
	status, err := s.status(ctx, held{c, e})
	if err == nil {
		status.Secret = secret
	}
	return status, err
}

// randomText has 130 random bits, so a fast hash of it is as hard to reverse as a slow one.
func randomText() string { return strings.ToLower(rand.Text()) }

func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// now is as precise as what is signed.
func (s *Service) now() time.Time { return s.views.Now().UTC().Truncate(time.Second) }

func (s *Service) resolve(ctx context.Context, target string) (store.Endpoint, error) {
	if strings.Contains(target, secretPrefix) {
		return store.Endpoint{}, refuse(BadInput, "That is a secret, not an endpoint. Give the endpoint's URL or its listing's name.")
	}
	r, err := s.views.Resolve(ctx, target)
	if err != nil {
		return store.Endpoint{}, err
	}
	switch {
	case strings.TrimSpace(target) == "":
		return store.Endpoint{}, refuse(BadInput, "Give the endpoint's URL or its listing's name.")
	case r.Subject.Status == report.Unknown:
		return store.Endpoint{}, refuse(UnknownTarget, "Lookout has no record of that endpoint, so there is nothing to claim. Give its URL as its report shows it.", r.Subject.Candidates...)
	case r.Subject.Status == report.Ambiguous:
		return store.Endpoint{}, refuse(BadInput, "That can mean more than one endpoint. Give the full URL or the name of yours.", r.Subject.Candidates...)
	case len(r.Endpoints) == 0:
		return store.Endpoint{}, refuse(BadInput, "That listing has no endpoint that Lookout probes, so there is nothing to claim.")
	case r.Endpoints[0].IsPackage():
		return store.Endpoint{}, refuse(BadInput, "That is a package, which has no address whose control could be proven.")
	case len(r.Endpoints) > 1:
		several := refuse(BadInput, "That listing has several endpoints, and a claim is for one. Give its URL.")
		for _, e := range r.Endpoints[:min(len(r.Endpoints), 10)] {
			several.Candidates = append(several.Candidates, report.Candidate{Ref: r.Subject.Name(), EndpointURL: s.views.ShowURL(e.URL), ListingStatus: r.Listing.Status})
		}
		return store.Endpoint{}, several
	}
	return r.Endpoints[0], nil
}

// open finds the claim that a key opens. An unknown secret and another endpoint's are refused alike.
func (s *Service) open(ctx context.Context, key Key) (h held, err error) {
	target, secret := strings.TrimSpace(key.Target), strings.TrimSpace(key.Secret)
	switch {
	case strings.HasPrefix(secret, tokenPrefix):
		return h, refuse(WrongSecret, "That is the public token. Give the secret, which starts with "+secretPrefix+".")
	case secret == "":
		return h, refuse(WrongSecret, "Give the claim's secret.")
	case target == "":
		return h, refuse(BadInput, "Give the URL of the endpoint that the claim is for.")
	}
	wrong := refuse(WrongSecret, "That secret opens no claim on this endpoint. If it is lost or has expired, ask for a new claim.")
	h.Claim, err = s.store.Claims.BySecret(ctx, hash(secret))
	if errors.Is(err, store.ErrNotFound) || err == nil && s.expired(h.Claim) {
		return h, wrong
	}
	if err != nil {
		return h, err
	}
	if h.endpoint, err = s.store.Endpoints.ByID(ctx, h.EndpointID); err != nil || target == s.views.ShowURL(h.endpoint.URL) {
		return h, err
	}
	r, err := s.views.Resolve(ctx, target)
	if err == nil && !slices.ContainsFunc(r.Endpoints, func(e store.Endpoint) bool { return e.ID == h.EndpointID }) {
		return h, wrong
	}
	return h, err
}

func (s *Service) expired(c store.Claim) bool {
	return c.Status != store.ClaimActive && s.now().Sub(c.StatusAt) > keptFor
}

// spend puts the quota's limit into the words of a refusal.
func (s *Service) spend(q *limit.Quota, key, format string) error {
	if now := s.views.Now(); !q.Take(key, now) {
		return tooOften(fmt.Sprintf(format, q.Limit()), q.Wait(key, now))
	}
	return nil
}
