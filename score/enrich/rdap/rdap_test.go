package rdap

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestRegistered(t *testing.T) {
	registry := testbed.NewRDAP(t, map[string]string{
		"acme.com": "2020-03-04T02:00:00.5+02:00", "acme.co.uk": "2020-03-04", "acme.org": "2020-03-04T00:00:00",
		"undated.com": "", "zero.com": "0001-01-01T00:00:00Z", "garbled.com": "soon",
	})
	client := &Client{Fetch: fetch.Client{HTTP: &http.Client{}}, Bootstrap: registry.Bootstrap, Now: time.Now}
	lookup := func(domain string) (time.Time, error) {
		server, err := client.Server(t.Context(), domain)
		if err != nil {
			return time.Time{}, err
		}
		return client.Registered(t.Context(), server, domain)
	}
	for domain, want := range map[string]error{
		"acme.com": nil, "acme.co.uk": nil, "acme.org": nil, "undated.com": ErrNoDate, "zero.com": ErrNoDate, "garbled.com": ErrNoDate,
		"absent.com": ErrNotFound, "acme.gg": ErrNoServer,
	} {
		if date, err := lookup(domain); !errors.Is(err, want) || (date.Format(time.DateOnly) == "2020-03-04") != (want == nil) {
			t.Errorf("%s: %v, %v; want %v", domain, date, err, want)
		}
	}
	if server, err := client.Server(t.Context(), "acme.io"); !errors.Is(err, ErrNoServer) {
		t.Errorf("an operator's own list was supplemented with %s", server)
	}

	for status, want := range map[int32]time.Duration{429: 2 * time.Minute, 403: time.Hour} {
		registry.ComStatus.Store(status)
		registry.Lookups.Store(0)
		_, err := lookup("acme.com")
		if throttled, ok := errors.AsType[*fetch.ThrottledError](err); !ok || throttled.RetryAfter != want || registry.Lookups.Load() != 1 {
			t.Errorf("%d: %v after %d requests", status, err, registry.Lookups.Load())
		}
	}
}

// fromMemory answers every request with one file, and opens no connection.
type fromMemory struct {
	file  []byte
	reads int
}

func (f *fromMemory) RoundTrip(*http.Request) (*http.Response, error) {
	f.reads++
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(f.file))}, nil
}

func TestIANAsList(t *testing.T) {
	file, err := os.ReadFile(testbed.Data(t, "rdap/dns.json"))
	if err != nil {
		t.Fatal(err)
	}
	iana, now := &fromMemory{file: file}, time.Now()
	client := &Client{Fetch: fetch.Client{HTTP: &http.Client{Transport: iana}}, Bootstrap: DefaultBootstrap, Now: func() time.Time { return now }}
	for domain, want := range map[string]string{
		"acme.com": "https://rdap.verisign.com/com/v1/", "acme.kg": "http://rdap.cctld.kg/", "acme.xn--kpry57d": "https://ccrdap.twnic.tw/taiwan/",
		"acme.io": "https://rdap.identitydigital.services/rdap/", "acme.gg": "",
	} {
		if got, err := client.Server(t.Context(), domain); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: %q, %v", domain, got, err)
		}
	}
	now = now.Add(25 * time.Hour)
	if _, err := client.Server(t.Context(), "acme.com"); err != nil || iana.reads != 2 {
		t.Errorf("the list was read %d times in two days: %v", iana.reads, err)
	}
}
