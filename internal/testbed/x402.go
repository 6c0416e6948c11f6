package testbed

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Addresses for x402 tests. The payees are made up.
const (
	BaseUSDC = "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913"
	PayeeA   = "0xaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa1"
	PayeeB   = "0xbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb2"
)

// Offer is how one path of a Seller answers. The zero value asks for 0.01 USDC on Base, to PayeeA, by GET, in version 2.
type Offer struct {
	Method, PayTo, Amount string
	Version               int
	// Accepts, if set, are the entries of a version 2 challenge, as JSON.
	Accepts string
	// Status, if set, is answered in place of the challenge.
	Status int
}

// Seller is an x402 host on loopback. Like the official middleware, it answers a wrong method with 404.
type Seller struct {
	// URL is the resource /weather, and Origin its scheme, host and port.
	URL, Origin string

	listener *httptest.Server
	mu       sync.Mutex
	mode     Mode
	offers   map[string]Offer
	manifest string
	requests []Request
}

// NewSeller starts a Seller with the zero Offer at /weather, and stops it when the test ends.
func NewSeller(t testing.TB) *Seller {
	s := StartSeller()
	t.Cleanup(s.Close)
	return s
}

// StartSeller is NewSeller for callers that have no testing.TB. They must Close it.
func StartSeller() *Seller {
	s := &Seller{mode: Open, offers: map[string]Offer{"/weather": {}}}
	s.listener = httptest.NewServer(s)
	s.Origin, s.URL = s.listener.URL, s.listener.URL+"/weather"
	return s
}

// Close stops the server, after which connections to it are refused.
func (s *Seller) Close() { s.listener.Close() }

// Sell sets how a path answers, and returns its URL.
func (s *Seller) Sell(path string, offer Offer) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offers[path] = offer
	return s.Origin + path
}

// SetManifest sets the text of /.well-known/x402; "" means none.
func (s *Seller) SetManifest(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.manifest = text
}

// SetMode makes the whole host Open, Throttled, Broken or Down.
func (s *Seller) SetMode(mode Mode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mode = mode
}

// Requests returns the requests so far.
func (s *Seller) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Seller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, Request{HTTP: r, Body: body})
	offer, sold := s.offers[r.URL.Path]
	switch {
	case s.mode == Down:
		panic(http.ErrAbortHandler)
	case s.mode == Throttled:
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusTooManyRequests)
	case s.mode == Broken:
		w.WriteHeader(http.StatusInternalServerError)
	case r.URL.Path == "/.well-known/x402" && s.manifest != "":
		fmt.Fprint(w, s.manifest)
	case !sold || r.Method != cmp.Or(offer.Method, http.MethodGet):
		http.NotFound(w, r)
	case offer.Status != 0:
		w.WriteHeader(offer.Status)
	default:
		offer.challenge(w, s.Origin+r.URL.Path)
	}
}

// Entry is an entry of accepts on an EVM network, in an asset at the address of Base's USDC.
func Entry(network, amount, payee string) string {
	return fmt.Sprintf(`{"scheme":"exact","network":%q,"amount":%q,"asset":%q,"payTo":%q,"maxTimeoutSeconds":60,"extra":{"name":"USD Coin","version":"2"}}`,
		network, amount, BaseUSDC, payee)
}

func (o Offer) challenge(w http.ResponseWriter, resource string) {
	amount := cmp.Or(o.Amount, "10000")
	common := fmt.Sprintf(`"scheme":"exact","asset":%q,"payTo":%q,"maxTimeoutSeconds":60,"extra":{"name":"USD Coin","version":"2"}`,
		BaseUSDC, cmp.Or(o.PayTo, PayeeA))
	body := "{}"
	if o.Version == 1 {
		body = fmt.Sprintf(`{"x402Version":1,"accepts":[{%s,"network":"base","maxAmountRequired":%q,"resource":%q,"description":""}]}`,
			common, amount, resource)
	} else {
		header := fmt.Appendf(nil, `{"x402Version":2,"resource":{"url":%q},"accepts":[%s]}`,
			resource, cmp.Or(o.Accepts, fmt.Sprintf(`{%s,"network":"eip155:8453","amount":%q}`, common, amount)))
		w.Header().Set("Payment-Required", base64.StdEncoding.EncodeToString(header))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusPaymentRequired)
	fmt.Fprint(w, body)
}
