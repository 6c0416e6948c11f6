package server

import "net/http"

// Routes lists the patterns that a handler made by New answers.
func Routes(h http.Handler) (patterns []string) {
	for _, r := range h.(*server).routes {
		patterns = append(patterns, r.pattern)
	}
	return patterns
}
