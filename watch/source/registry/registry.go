// Package registry reads the official MCP registry, or another that has its API.
package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
)

const (
	officialHost = "registry.modelcontextprotocol.io"
	// The official registry allows 180 requests a minute for a name's versions, and gives no limit for the list.
	officialGap, officialVersionsGap = 100 * time.Millisecond, 400 * time.Millisecond

	pageSize = "100"

	// A page may be a whole export.
	maxPageBytes   = 32 << 20
	maxPageValues  = 2_000_000
	maxPageRecords = 50_000
	maxCursorBytes = 4096
)

// Address returns the URL of the list of servers for the value of --registry: "official", a
// registry's base URL with or without the API's version, or the list itself.
func Address(flag string) (*url.URL, error) {
	if strings.EqualFold(strings.TrimSpace(flag), "official") {
		flag = "https://" + officialHost
	}
	u, err := netguard.ParseURL(flag)
	if err != nil {
		return nil, fmt.Errorf("--registry takes official or a registry's URL: %w", err)
	}
	switch path := strings.TrimRight(u.Path, "/"); {
	case strings.HasSuffix(path, "/servers"), strings.HasSuffix(path, ".json"):
		u.Path = path
	case strings.HasSuffix(path, "/v0"), strings.HasSuffix(path, "/v0.1"):
		u.Path = path + "/servers"
	default:
		u.Path = path + "/v0.1/servers"
	}
	return u, nil
}

// Client reads one registry, one request at a time.
type Client struct {
	list               *url.URL
	fetch              fetch.Client
	pace, versionsPace *rate.Limiter
}

// New returns a client for a list that Address gave.
func New(list *url.URL, client fetch.Client) *Client {
	client.MaxValues = maxPageValues
	pace, versionsPace := rate.Inf, rate.Inf
	if list.Host == officialHost {
		pace, versionsPace = rate.Every(officialGap), rate.Every(officialVersionsGap)
	}
	return &Client{list: list, fetch: client, pace: rate.NewLimiter(pace, 1), versionsPace: rate.NewLimiter(versionsPace, 1)}
}

// String is the list's URL without whatever may be a key.
func (c *Client) String() string { return c.list.Scheme + "://" + fetch.ServiceName(c.list) }

// Page is one page of records, one for each version, with the versions of a name together.
type Page struct {
	Records []Record
	// Next is "" on the last page.
	Next string
}

// Page reads the page at a cursor, deleted versions included. With since set, it has only the
// versions updated after then.
func (c *Client) Page(ctx context.Context, cursor string, since time.Time) (Page, error) {
	u := *c.list
	query := u.Query()
	query.Set("limit", pageSize)
	query.Set("include_deleted", "true")
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	if !since.IsZero() {
		query.Set("updated_since", since.UTC().Format(time.RFC3339))
	}
	u.RawQuery = query.Encode()
	return c.read(ctx, &u)
}

// Versions reads the versions of one name. It has none if the registry does not know the name,
// has deleted every version, or lacks this route: the three cannot be told apart.
func (c *Client) Versions(ctx context.Context, name string) ([]Record, error) {
	if strings.HasSuffix(c.list.Path, ".json") { // an export's host may refuse other paths with any status
		return nil, nil
	}
	if err := c.versionsPace.Wait(ctx); err != nil {
		return nil, err
	}
	u := *c.list
	u.Path, u.RawPath = u.Path+"/"+name+"/versions", u.EscapedPath()+"/"+url.PathEscape(name)+"/versions"
	page, err := c.read(ctx, &u)
	if status, ok := errors.AsType[*fetch.StatusError](err); ok && status.Status == http.StatusNotFound {
		return nil, nil
	}
	return page.Records, err
}

func (c *Client) read(ctx context.Context, u *url.URL) (Page, error) {
	if err := c.pace.Wait(ctx); err != nil {
		return Page{}, err
	}
	response, err := c.fetch.Do(ctx, fetch.Request{URL: u.String(), MaxBytes: maxPageBytes})
	if err == nil {
		err = response.Err()
	}
	if err != nil {
		return Page{}, err
	}
	page, err := readPage(response.Body)
	if err != nil {
		return Page{}, fmt.Errorf("%s %w", response.URL, err)
	}
	return page, nil
}

var errNoList = errors.New("did not answer with a list of MCP servers; --registry takes the base URL of a registry")

// readPage parses each record alone, so that one which is too deep costs only itself.
func readPage(body []byte) (Page, error) {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	var envelope struct {
		Servers  json.RawMessage
		Metadata struct {
			Next      string `json:"nextCursor"`
			OlderNext string `json:"next_cursor"`
		}
	}
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		envelope.Servers = body
	} else if json.Unmarshal(body, &envelope) != nil {
		return Page{}, errNoList
	}
	var records []json.RawMessage
	if json.Unmarshal(envelope.Servers, &records) != nil {
		return Page{}, errNoList
	}
	page := Page{Next: cmp.Or(envelope.Metadata.Next, envelope.Metadata.OlderNext)}
	if len(records) > maxPageRecords {
		return Page{}, fmt.Errorf("answered with over %d records on one page", maxPageRecords)
	}
	if len(page.Next) > maxCursorBytes {
		return Page{}, fmt.Errorf("answered with a cursor of over %d bytes", maxCursorBytes)
	}
	page.Records = slices.Grow(page.Records, len(records))
	for _, record := range records {
		page.Records = append(page.Records, readRecord(record))
	}
	return page, nil
}
