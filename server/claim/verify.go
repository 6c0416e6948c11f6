package claim

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

type datedReading struct {
	reading
	at time.Time
}

// Verify looks for a claim's token now. Finding it makes a pending claim the endpoint's active one;
// not finding it counts against nobody.
func (s *Service) Verify(ctx context.Context, key Key) (*Status, error) {
	h, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	if h.Status != store.ClaimPending && h.Status != store.ClaimActive {
		return nil, notActive(h.Claim)
	}
	if err := s.spend(s.verifications, limit.Caller(ctx), "Your address has had %d proofs looked for within an hour."); err != nil {
		return nil, err
	}
	place, err := s.find(ctx, h)
	if err != nil {
		return nil, err
	}
	if err := s.store.Claims.Prove(ctx, h.Claim, place, s.now()); err != nil {
		return nil, explainRace(err)
	}
	return s.Status(ctx, key)
}

func (s *Service) find(ctx context.Context, h held) (place string, err error) {
	u, err := netguard.ParseURL(h.endpoint.URL)
	if err != nil {
		return "", err
	}
	select {
	case s.verifying <- struct{}{}:
		defer func() { <-s.verifying }()
	default:
		return "", tooOften(fmt.Sprintf("Lookout is already looking for %d proofs.", mostVerifying), lookupTimeout)
	}
	limit.ReleaseSlot(ctx)
	record := s.readRecord(ctx, u)
	if record.holds(h.Token) {
		return inDNS, nil
	}
	file, err := s.readFileOnRequest(ctx, h, u)
	if err != nil || file.holds(h.Token) {
		return inFile, err
	}
	return "", refuse(TokenNotFound, "The token was not found. In DNS: "+record.whyNot()+". In the file: "+file.whyNot()+".")
}

// readFileOnRequest keeps anyone from using a claim to reach a host that wants to be left alone.
func (s *Service) readFileOnRequest(ctx context.Context, h held, u *url.URL) (reading, error) {
	if h.endpoint.OptedOut && h.Status != store.ClaimActive {
		return reading{problem: "it was not fetched, since the endpoint has opted out of contact; the daily recheck will look for your token there"}, nil
	}
	optOuts, err := s.store.Endpoints.HostOptOuts(ctx, u.Hostname())
	if err != nil {
		return reading{}, err
	}
	now, origin := s.views.Now(), netguard.Origin(u)
	if optOuts.Backoff.After(now) {
		return reading{problem: "it was not fetched, since the host has asked Lookout to wait until " + text.Moment(optOuts.Backoff)}, nil
	}
	if s.fetches.Take(strings.TrimSuffix(u.Hostname(), "."), now) {
		// Others may be given this reading, so its caller must not be able to spoil it by hanging up.
		file := s.readFile(context.WithoutCancel(ctx), u)
		s.files.Add(origin, datedReading{file, now})
		return file, nil
	}
	// Whoever used up the host's quota has read the file for everyone.
	if last, ok := s.files.Get(origin); ok && now.Sub(last.at) < time.Minute && last.holds(h.Token) {
		return last.reading, nil
	}
	return reading{}, tooOften(fmt.Sprintf("That host was asked for the file %d times within a minute, and the token was not in it.", fetchesPerMinute), time.Minute)
}
