package testbed

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// GitHubToken is the one token that the GitHub stand-in accepts.
const GitHubToken = "token-for-the-stand-in"

// GitHubRepository is a repository of the stand-in.
type GitHubRepository struct {
	ID       int64      `json:"id"`
	FullName string     `json:"full_name"`
	Homepage *string    `json:"homepage"`
	Archived bool       `json:"archived"`
	PushedAt *time.Time `json:"pushed_at"`
	// FormerName redirects to the repository.
	FormerName string `json:"-"`
	// Blocked is 451 for a takedown and 403 for a suspension.
	Blocked int `json:"-"`
}

// GitHub stands in for the REST API: 60 requests an hour without a token and 5,000 with one,
// conditional requests that are free only with a token, renames and blocks.
type GitHub struct {
	URL string

	now          func() time.Time
	mu           sync.Mutex
	repositories map[int64]GitHubRepository
	reset        time.Time
	used         int
	statuses     map[int]int
	failure      http.HandlerFunc
}

// NewGitHub starts the stand-in on loopback.
func NewGitHub(t testing.TB, now func() time.Time) *GitHub {
	g := &GitHub{now: now, repositories: map[int64]GitHubRepository{}, statuses: map[int]int{}}
	server := httptest.NewServer(http.HandlerFunc(g.serve))
	t.Cleanup(server.Close)
	g.URL = server.URL
	return g
}

// Put adds or replaces repositories by id. One with no name is deleted.
func (g *GitHub) Put(repositories ...GitHubRepository) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, repository := range repositories {
		g.repositories[repository.ID] = repository
	}
}

// Fail has a handler answer every request, until it is called with nil.
func (g *GitHub) Fail(handler http.HandlerFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failure = handler
}

// Answered counts the answers so far that had a status.
func (g *GitHub) Answered(status int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.statuses[status]
}

func (g *GitHub) serve(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failure != nil {
		g.failure(w, r)
		return
	}
	if !g.now().Before(g.reset) {
		g.reset, g.used = g.now().Add(time.Hour), 0
	}
	authorization, quota := r.Header.Get("Authorization"), 60
	if authorization != "" {
		quota = 5000
	}
	status, body := g.find(w.Header(), r)
	switch {
	case r.UserAgent() == "":
		status, body = http.StatusForbidden, "Request forbidden by administrative rules."
	case authorization != "" && authorization != "Bearer "+GitHubToken:
		status, body = http.StatusUnauthorized, `{"message":"Bad credentials"}`
	case g.used >= quota:
		status, body = http.StatusForbidden, `{"message":"API rate limit exceeded"}`
	case status != http.StatusNotModified || authorization == "":
		g.used++
	}
	g.statuses[status]++
	w.Header().Set("X-Ratelimit-Remaining", strconv.Itoa(quota-g.used))
	w.Header().Set("X-Ratelimit-Reset", strconv.FormatInt(g.reset.Unix(), 10))
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func (g *GitHub) find(header http.Header, r *http.Request) (status int, body string) {
	for id, repository := range g.repositories {
		byID := fmt.Sprintf("/repositories/%d", id)
		switch {
		case strings.EqualFold(r.URL.Path, "/repos/"+repository.FormerName):
			header.Set("Location", byID)
			return http.StatusMovedPermanently, `{"message":"Moved Permanently"}`
		case r.URL.Path != byID && !strings.EqualFold(r.URL.Path, "/repos/"+repository.FullName):
			continue
		case repository.Blocked != 0:
			return repository.Blocked, `{"message":"Repository access blocked","block":{"reason":"dmca"}}`
		}
		text, _ := json.Marshal(repository)
		etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(text))
		header.Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			return http.StatusNotModified, ""
		}
		return http.StatusOK, string(text)
	}
	return http.StatusNotFound, `{"message":"Not Found"}`
}
