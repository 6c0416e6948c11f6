package github

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
)

func start(t *testing.T, token string) (*testbed.GitHub, *Client) {
	now := func() time.Time { return time.Unix(1_800_000_000, 0) }
	hub := testbed.NewGitHub(t, now)
	hub.Put(
		testbed.GitHubRepository{ID: 1, FullName: "Acme/Tides", FormerName: "old/tides", PushedAt: new(now()), Archived: true},
		testbed.GitHubRepository{ID: 2, FullName: "acme/taken-down", Blocked: http.StatusUnavailableForLegalReasons},
		testbed.GitHubRepository{ID: 3, FullName: "acme/suspended", Blocked: http.StatusForbidden},
		testbed.GitHubRepository{ID: 4, FullName: "acme/empty"},
	)
	return hub, &Client{Fetch: fetch.Client{HTTP: &http.Client{}}, API: hub.URL + "/", Token: token, Now: now}
}

func TestOutcomes(t *testing.T) {
	_, client := start(t, testbed.GitHubToken)
	for name, want := range map[string]Outcome{"empty": Found, "nothing": NotFound, "taken-down": Blocked, "suspended": Blocked} {
		if got, err := client.Repository(t.Context(), "acme", name, ""); err != nil || got.Outcome != want {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	renamed, err := client.Repository(t.Context(), "old", "tides", "")
	if r := renamed.Repository; err != nil || r.ID != 1 || r.FullName != "Acme/Tides" || !r.Archived || !r.PushedAt.Equal(client.Now()) {
		t.Errorf("a renamed repository: %+v, %v", renamed, err)
	}
	if again, err := client.Repository(t.Context(), "old", "tides", renamed.ETag); err != nil || again.Outcome != Unchanged {
		t.Errorf("a conditional request: %+v, %v", again, err)
	}
}

func TestTheQuotaIsSeenComing(t *testing.T) {
	_, client := start(t, "")
	for i := 1; i <= 60; i++ {
		if got, err := client.Repository(t.Context(), "acme", "tides", ""); err != nil || (got.Wait == time.Hour) != (i == 60) {
			t.Fatalf("request %d: %+v, %v", i, got, err)
		}
	}
	_, err := client.Repository(t.Context(), "acme", "tides", "")
	if throttled, ok := errors.AsType[*fetch.ThrottledError](err); !ok || throttled.RetryAfter != time.Hour {
		t.Errorf("past the quota: %v", err)
	}
}

func TestFailuresAreNeverOutcomes(t *testing.T) {
	hub, client := start(t, testbed.GitHubToken)
	for _, c := range []struct {
		status           int
		retryAfter, body string
		want             string
	}{
		{403, "90", `{"message":"secondary rate limit"}`, "try again in 1m30s"},
		{403, "", `{"message":"You have exceeded a secondary rate limit."}`, "try again in 1m0s"},
		{403, "", `{"message":"The organization has an IP allow list enabled."}`, "refused access to the repository"},
		{403, "", "<h1>proxy</h1>", "answered 403"},
		{429, "", "", "try again in 1m0s"},
		{401, "", `{"message":"Bad credentials"}`, "refused the token"},
		{404, "", "<h1>nginx</h1>", "answered 404"},
		{502, "", "", "answered 502"},
		{304, "", "", "answered 304"},
		{200, "", "{}", "did not answer with a repository"},
		{200, "", "<html>", "did not answer with the JSON expected"},
	} {
		requests := 0
		hub.Fail(func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		})
		_, err := client.Repository(t.Context(), "acme", "tides", "")
		hub.Fail(nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), client.Token) || requests != 1 {
			t.Errorf("%+v: %v after %d requests", c, err, requests)
		}
	}
}
