package bazaar

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
)

// endlessPages is a catalogue without end, and without a network: each page has one entry that is skipped.
type endlessPages struct{ served int }

func (e *endlessPages) RoundTrip(request *http.Request) (*http.Response, error) {
	e.served++
	return &http.Response{StatusCode: http.StatusOK, Request: request, Body: io.NopCloser(strings.NewReader(fmt.Sprintf(`{"items":[%d]}`, e.served)))}, nil
}

func TestASweepEndsAfter20000PagesAndMarksNothingGone(t *testing.T) {
	t.Parallel()
	archive, address := openArchive(t), serve(t, []byte(`{"items":[`+testbed.BazaarItem("GET", "https://shop.example/x", "")+"]}"))
	testbed.Must(syncFrom(t, archive, address))
	var pages endlessPages
	catalogue := Catalogue{URL: testbed.Must(Address(address)), Client: fetch.Client{HTTP: &http.Client{Transport: &pages}}}
	// A host goes after two sweeps without it.
	for sweeps := 1; sweeps <= 2; sweeps++ {
		summary, err := catalogue.Sync(t.Context(), archive, time.Now().AddDate(0, 0, sweeps), nil)
		if err == nil || !strings.Contains(err.Error(), "did not end within 20000 pages") || pages.served != sweeps*20_000 || summary.Gone != 0 {
			t.Fatalf("after %d pages: %+v, %v", pages.served, summary, err)
		}
	}
}
