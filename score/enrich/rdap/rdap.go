// Package rdap finds out when a domain was registered.
package rdap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
)

// DefaultBootstrap is IANA's list of each top-level domain's server.
const DefaultBootstrap = "https://data.iana.org/rdap/dns.json"

// The answers that leave a domain's age unknown, and that asking again soon would not change.
var (
	ErrNoServer = errors.New("its top-level domain has no RDAP server")
	ErrNotFound = errors.New("its registry has no such domain")
	ErrNoDate   = errors.New("its registry publishes no registration date")
)

// Client asks the registries, one request at a time. It is not safe for concurrent use.
type Client struct {
	Fetch     fetch.Client
	Bootstrap string
	Now       func() time.Time

	servers map[string]string
	loaded  time.Time
}

// unlisted are servers that work although IANA's list omits them.
func unlisted() map[string]string {
	const identityDigital = "https://rdap.identitydigital.services/rdap/"
	return map[string]string{
		"io": identityDigital, "sh": identityDigital, "me": identityDigital, "ac": identityDigital,
		"co": "https://rdap.registry.co/co/", "us": "https://rdap.nic.us/", "de": "https://rdap.denic.de/", "ch": "https://rdap.nic.ch/",
	}
}

// Server returns the base URL of the registry for a domain in lower-case ASCII, or ErrNoServer.
func (c *Client) Server(ctx context.Context, domain string) (string, error) {
	if c.servers == nil || c.Now().Sub(c.loaded) > 24*time.Hour {
		if err := c.load(ctx); err != nil {
			return "", fmt.Errorf("reading the list of RDAP servers: %w", err)
		}
	}
	for suffix, more := domain, true; more; _, suffix, more = strings.Cut(suffix, ".") {
		if server, ok := c.servers[suffix]; ok {
			return server, nil
		}
	}
	return "", ErrNoServer
}

func (c *Client) load(ctx context.Context) error {
	var list struct {
		Services [][2][]string `json:"services"`
	}
	if err := c.Fetch.GetJSON(ctx, c.Bootstrap, &list); err != nil {
		return err
	}
	if len(list.Services) == 0 {
		return errors.New("it names no server")
	}
	servers := map[string]string{}
	// An operator's own list is complete: no host is contacted that it does not name.
	if c.Bootstrap == DefaultBootstrap {
		servers = unlisted()
	}
	for _, service := range list.Services {
		base := ""
		for _, candidate := range service[1] {
			if base == "" || strings.HasPrefix(candidate, "https:") {
				base = strings.TrimRight(candidate, "/") + "/"
			}
		}
		for _, suffix := range service[0] {
			if base != "" {
				servers[strings.ToLower(suffix)] = base
			}
		}
	}
	c.servers, c.loaded = servers, c.Now()
	return nil
}

// Registered asks a registry for the date of a registrable domain's registration.
// A rate limit or a block gives a *fetch.ThrottledError.
func (c *Client) Registered(ctx context.Context, server, domain string) (time.Time, error) {
	once := c.Fetch
	once.Attempts = 1 // registries block clients that insist
	response, err := once.Do(ctx, fetch.Request{
		URL: server + "domain/" + url.PathEscape(domain), Header: http.Header{"Accept": {"application/rdap+json"}}, MaxBytes: 1 << 20,
	})
	switch {
	case err != nil:
		return time.Time{}, err
	case response.Status == http.StatusNotFound:
		return time.Time{}, ErrNotFound
	case response.Status == http.StatusForbidden:
		wait, _ := fetch.RetryAfter(response.Header, c.Now())
		return time.Time{}, &fetch.ThrottledError{URL: response.URL, Status: response.Status, RetryAfter: max(wait, time.Hour)}
	}
	var record struct {
		Events []struct {
			Action string `json:"eventAction"`
			Date   string `json:"eventDate"`
		} `json:"events"`
	}
	if err := response.JSON(&record); err != nil {
		return time.Time{}, err
	}
	for _, event := range record.Events {
		if !strings.EqualFold(event.Action, "registration") {
			continue
		}
		// Some registries leave out the zone or the time, and some write a zero date for none.
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
			if date, err := time.Parse(layout, event.Date); err == nil && date.Year() >= 1985 {
				return date.UTC(), nil
			}
		}
	}
	return time.Time{}, ErrNoDate
}
