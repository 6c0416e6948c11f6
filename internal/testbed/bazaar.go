package testbed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Bazaar is a stand-in for a discovery catalogue. It pages as Coinbase's does: the limit is
// rounded to tens, the offset snaps to a page boundary, and a page can be short.
type Bazaar struct {
	URL string

	listener *httptest.Server
	mu       sync.Mutex
	items    []string
	maxLimit int
	before   func(w http.ResponseWriter, offset int) (answered bool)
}

// StartBazaar serves at most maxLimit items a page. The caller must Close it.
func StartBazaar(maxLimit int) *Bazaar {
	b := &Bazaar{maxLimit: maxLimit}
	b.listener = httptest.NewServer(b)
	b.URL = b.listener.URL + "/discovery/resources"
	return b
}

// Close stops the server.
func (b *Bazaar) Close() { b.listener.Close() }

// BazaarItem returns a version 2 listing as JSON.
func BazaarItem(method, url, description string) string {
	return fmt.Sprintf(`{"resource":%s,"type":"http","x402Version":2,"description":%s,"accepts":[],`+
		`"extensions":{"bazaar":{"info":{"input":{"type":"http","method":%s}}}}}`, quote(url), quote(description), quote(method))
}

// SetItems sets the listings, as JSON. An empty one counts in the total and is not served, which makes its page short.
func (b *Bazaar) SetItems(items ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = slices.Clone(items)
}

// BeforePage has f see each request first.
func (b *Bazaar) BeforePage(f func(w http.ResponseWriter, offset int) (answered bool)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.before = f
}

func (b *Bazaar) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/discovery/resources" {
		http.NotFound(w, r)
		return
	}
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	limit = max(10, min(limit, b.maxLimit)/10*10)
	offset -= offset % limit

	b.mu.Lock()
	before := b.before
	b.mu.Unlock()
	if before != nil && before(w, offset) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	page := slices.Clone(b.items[min(offset, len(b.items)):min(offset+limit, len(b.items))])
	page = slices.DeleteFunc(page, func(item string) bool { return item == "" })
	fmt.Fprintf(w, `{"x402Version":2,"items":[%s],"pagination":{"limit":%d,"offset":%d,"total":%d}}`,
		strings.Join(page, ","), limit, offset, len(b.items))
}
