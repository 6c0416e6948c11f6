package diagnose

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
)

// RetryAfter returns a reply's Retry-After in seconds, up to a week, or nil if it has none.
// A header that cannot be read still asks for a pause.
func RetryAfter(header http.Header, now time.Time) *int {
	if header.Get("Retry-After") == "" {
		return nil
	}
	wait, _ := fetch.RetryAfter(header, now)
	return new(int(math.Ceil(min(wait, 7*24*time.Hour).Seconds())))
}

// NamesCompression reports whether a Content-Encoding is a real one. Servers also write "identity",
// "none" and "utf-8" there.
func NamesCompression(encoding string) bool {
	encoding = strings.ToLower(encoding)
	return slices.ContainsFunc([]string{"gzip", "deflate", "br", "zstd", "compress"}, func(name string) bool { return strings.Contains(encoding, name) })
}
