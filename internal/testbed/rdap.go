package testbed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// RDAP stands in for IANA's bootstrap file and for two registries, one for com and uk and one for org.
type RDAP struct {
	// Bootstrap is the address of the bootstrap file.
	Bootstrap string
	// ComStatus, unless zero, is how the first registry answers everything. A 429 asks for two minutes.
	ComStatus atomic.Int32
	// Lookups counts the requests for domains.
	Lookups atomic.Int32
}

// NewRDAP starts the stand-in on loopback. It knows the domains given, each with its registration
// date as text; an empty date leaves the event out.
func NewRDAP(t testing.TB, registered map[string]string) *RDAP {
	s := &RDAP{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /dns.json", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"version":"1.0","services":[[["com","uk"],["http://%s/com/"]],[["org"],["http://%[1]s/org"]]]}`, r.Host)
	})
	mux.HandleFunc("GET /{registry}/domain/{name}", func(w http.ResponseWriter, r *http.Request) {
		s.Lookups.Add(1)
		date, known := registered[r.PathValue("name")]
		w.Header().Set("Content-Type", "application/rdap+json")
		switch status := int(s.ComStatus.Load()); {
		case r.Header.Get("Accept") != "application/rdap+json":
			w.WriteHeader(http.StatusNotAcceptable)
		case status != 0 && r.PathValue("registry") == "com":
			if status == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "120")
			}
			w.WriteHeader(status)
		case !known:
			w.WriteHeader(http.StatusNotFound)
		default:
			events := `{"eventAction":"last changed","eventDate":"2026-01-01T00:00:00Z"}`
			if date != "" {
				events += fmt.Sprintf(`,{"eventAction":"registration","eventDate":%q}`, date)
			}
			fmt.Fprintf(w, `{"objectClassName":"domain","events":[%s]}`, events)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.Bootstrap = server.URL + "/dns.json"
	return s
}
