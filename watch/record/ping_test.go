package record

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAPingReadsOnlySmallHeaders(t *testing.T) {
	w := newWatch(t)
	e, err := w.log.Archive.Endpoints.ByID(w.Context(), 1)
	w.check(err)
	sent := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for size, want := range map[int]bool{8 << 10: true, 32 << 10: false} {
		w.server.Intercept(func(rw http.ResponseWriter, _ testbed.Request) bool {
			rw.Header().Set("Date", sent.Format(http.TimeFormat))
			rw.Header().Set("X-Padding", strings.Repeat("x", size))
			rw.WriteHeader(http.StatusMethodNotAllowed)
			return true
		})
		date, answered := New(Options{Ledger: w.log, Now: w.clock}).Ping(w.Context(), e)
		if answered != want || date.Equal(sent) != want {
			t.Errorf("%d bytes of headers gave %v, %v", size, answered, date)
		}
	}
}
