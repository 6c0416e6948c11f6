package watch

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestAProcessIsBusyOnlyWhileItAnswersManyRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		demand := NewDemand()
		for _, c := range []struct {
			perSecond, status int
			busy              bool
		}{{40, http.StatusOK, false}, {1000, http.StatusTooManyRequests, false}, {100, http.StatusOK, true}, {10, http.StatusOK, false}} {
			for range 3 * c.perSecond {
				demand.Answered(c.status)
				time.Sleep(time.Second / time.Duration(c.perSecond))
			}
			if demand.Busy() != c.busy {
				t.Errorf("%+v: got %v", c, demand.Busy())
			}
		}
	})
}
