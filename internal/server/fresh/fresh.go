// Package fresh sends answers with an ETag, so that a client that has the same bytes gets none.
package fresh

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
)

// Tag names a body by its content.
func Tag(body []byte) string {
	sum := sha256.Sum256(body)
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}

// Serve answers 200 with the body, or 304. Unless the caller has set Cache-Control, a cache must ask each time.
func Serve(w http.ResponseWriter, r *http.Request, contentType string, body []byte) {
	header, tag := w.Header(), `"`+Tag(body)+`"`
	header.Set("ETag", tag)
	if header.Get("Cache-Control") == "" {
		header.Set("Cache-Control", "no-cache")
	}
	if (r.Method == http.MethodGet || r.Method == http.MethodHead) && holds(r, tag) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // it fails only when the client has gone
}

// holds compares weakly, since a proxy that compresses weakens the tag.
func holds(r *http.Request, tag string) bool {
	for held := range strings.SplitSeq(strings.Join(r.Header.Values("If-None-Match"), ","), ",") {
		if held = strings.TrimSpace(held); held == "*" || strings.TrimPrefix(held, "W/") == tag {
			return true
		}
	}
	return false
}
