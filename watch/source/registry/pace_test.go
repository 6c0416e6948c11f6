package registry

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
)

// emptyRegistry answers in memory, and opens no connection.
type emptyRegistry struct{}

func (emptyRegistry) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	_, err := w.WriteString(`{"servers":[]}`)
	response := w.Result()
	response.Request = r
	return response, err
}

func TestVersionsAreAskedForWithinTheOfficialLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := New(testbed.Must(Address("official")), fetch.Client{HTTP: &http.Client{Transport: emptyRegistry{}}})
		asked := 0
		for began := time.Now(); time.Since(began) < time.Minute; asked++ {
			testbed.Must(client.Versions(t.Context(), "org.example/tides"))
		}
		if asked > 180 || asked < 120 {
			t.Errorf("%d requests in a minute", asked)
		}
	})
}
