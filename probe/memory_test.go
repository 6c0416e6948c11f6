package probe_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// The record of a run that had to wait for memory is that of one that did not.
func TestAWaitForMemoryLeavesNoTrace(t *testing.T) {
	s := testbed.NewServer(t)
	on(s, "tools/list", func(w http.ResponseWriter, r testbed.Request) {
		result(`{"tools":`+testbed.TwoTools+`,"more":[`+strings.Repeat("0,", 500_000)+`0]}`)(w, r)
	})
	other, release := limit.Open(t.Context())
	defer release()
	if _, err := limit.Fit(other, func(ctx context.Context) (bool, error) { return true, limit.ChargeValues(ctx, 1_000_000) }); err != nil {
		t.Fatal(err)
	}

	done := make(chan *observation.Observation)
	go func() {
		ctx, release := limit.Open(t.Context())
		defer release()
		seen, err := probe.Run(ctx, probe.Options{URL: s.URL, Trusted: true, Budget: patient})
		if err != nil {
			t.Error(err)
		}
		done <- seen
	}()
	testbed.Eventually(t, "the attempt is given up", func() bool { return sent(s, "tools/list") == 1 && s.OpenSessions() == 0 })
	freed := time.Now().Truncate(time.Second)
	release()
	seen := <-done
	if seen == nil || sent(s, "tools/list") != 2 || seen.ObservedAt.Before(freed) {
		t.Fatalf("got %+v after %d lists", seen, sent(s, "tools/list"))
	}
	wantSameRecord(t, judge(t, seen).readsTwoTools().want(check.ErrorTaxonomy, ""), lookAt(t, s))
}
