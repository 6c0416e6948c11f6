package score

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestBlockedRunsCountInNoMCPGrade(t *testing.T) {
	r := newRig(t)
	server := r.Watch(tides, testbed.TwoTools)
	r.days(7, tides)
	before := r.card(tides).Grade.GradeResult
	for _, status := range []int{http.StatusTooManyRequests, http.StatusTooManyRequests, http.StatusForbidden, http.StatusForbidden} {
		server.Intercept(func(w http.ResponseWriter, _ testbed.Request) bool { w.WriteHeader(status); return true })
		r.days(1, tides)
	}
	if diff := cmp.Diff(before, r.card(tides).Grade.GradeResult); diff != "" || before.Score == nil {
		t.Errorf("%+v\n%s", before, diff)
	}
}
