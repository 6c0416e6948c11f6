package claim

import (
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestTheRecheckPromotesNoTokenOlderThanTheClaim(t *testing.T) {
	r := newRig(t)
	_, before := r.ask(tides)
	key, token := r.ask(tides)
	_, between := r.ask(tides)
	r.publish(before + "\n" + token + "\n" + between)
	r.Pass(time.Second)
	testbed.Must(r.Verify(t.Context(), key))
	r.choose(key, Choices{OptedOut: new(true)})
	if status := r.days(2, key); status != store.ClaimActive {
		t.Errorf("the claim is %s", status)
	}
}

func TestALostSecretIsRecoveredByFileWhereverTheOldTokenIs(t *testing.T) {
	for _, place := range []string{inDNS, inFile} {
		t.Run(place, func(t *testing.T) {
			r := newRig(t)
			lost, old := r.claim(place)
			r.choose(lost, Choices{OptedOut: new(true)})
			_, abandoned := r.ask(tides)
			key, token := r.ask(tides)
			r.publish(old + "\n" + abandoned + "\n" + token)
			r.refused(TokenNotFound, "the daily recheck")(r.Verify(t.Context(), key))
			if r.days(3, key) != store.ClaimActive || r.days(0, lost) != store.ClaimReplaced || !r.Endpoint(tides).OptedOut {
				t.Error("the new claim did not take over, with the opt-out")
			}
		})
	}
}
