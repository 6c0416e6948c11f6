package claim

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestThe17thVerificationAtOnceIsRefusedAndCanBeRepeated(t *testing.T) {
	r := newRig(t)
	key, token := r.ask(tides)
	hold := make(chan struct{})
	release := sync.OnceFunc(func() { close(hold) })
	r.serveFile(func(w http.ResponseWriter, request *http.Request) {
		<-hold
		http.NotFound(w, request)
	})
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer release()
	for n := range int64(16) {
		r.Pass(time.Minute) // so that the host's quota is not what stops them
		waiting.Go(func() { r.refused(TokenNotFound, "answered 404")(r.Verify(t.Context(), key)) })
		testbed.Eventually(t, fmt.Sprint("fetch ", n, " is under way"), func() bool { return r.fetched.Load() == n+1 })
	}
	r.refused(TooOften, "already looking for 16 proofs")(r.Verify(t.Context(), key))

	release()
	waiting.Wait()
	r.publish(token)
	if status, err := r.Verify(t.Context(), key); err != nil || status.Status != store.ClaimActive {
		t.Errorf("afterwards: %+v, %v", status, err)
	}
}
