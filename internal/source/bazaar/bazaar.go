// Package bazaar reads an x402 discovery catalogue.
package bazaar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/endpoint"
	"github.com/mcplookout/lookout/internal/fetch"
)

const (
	coinbase = "https://api.cdp.coinbase.com/platform/v2/x402/discovery/resources"
	pageSize = 100 // the most that the specification allows
	maxPages = 20_000
)

// Address returns the list's URL for the value of --bazaar: "coinbase", a facilitator's origin, or the list itself.
func Address(flag string) (*url.URL, error) {
	if flag == "coinbase" {
		flag = coinbase
	}
	u, err := endpoint.Parse(flag)
	if err != nil {
		return nil, fmt.Errorf("--bazaar takes coinbase or a catalogue's URL: %w", err)
	}
	if u.Path == "/" {
		u.Path = "/discovery/resources"
	}
	return u, nil
}

// Catalogue is one discovery list.
type Catalogue struct {
	URL    *url.URL
	Client *fetch.Client
	// Gap is the least time between two pages, since fast paging gets throttled.
	Gap time.Duration
}

// Summary is what one sweep read.
type Summary struct {
	Listings int
	Skipped  map[SkipReason]int
	// Complete says that the sweep reached the end of the list. Even then a listing can have been
	// missed, as rows shift between pages.
	Complete bool
}

// Sweep reads the whole list and hands each page's new listings to keep.
func (c Catalogue) Sweep(ctx context.Context, keep func([]Listing)) (Summary, error) {
	summary := Summary{Skipped: map[SkipReason]int{}}
	pace := rate.NewLimiter(rate.Every(c.Gap), 1)
	seen := map[resourceKey]bool{}
	var previous page
	for offset, pages := int64(0), 0; pages < maxPages; pages++ {
		if err := pace.Wait(ctx); err != nil {
			return summary, err
		}
		p, err := c.page(ctx, offset)
		if err != nil {
			return summary, fmt.Errorf("reading the Bazaar at offset %d: %w", offset, err)
		}
		if len(p.items) == 0 {
			// The total may have shrunk a little while we read; an empty page well short of it is an outage.
			summary.Complete = offset+p.limit >= p.total && (offset > 0 || p.total == 0)
			return summary, nil
		}
		if p.next <= offset || p.text == previous.text {
			// A file, which says nothing of paging, is the same at every offset.
			if summary.Complete = p.total < 0; summary.Complete {
				return summary, nil
			}
			return summary, fmt.Errorf("the Bazaar does not page beyond offset %d of %d", offset, p.total)
		}

		var listings []Listing
		for _, item := range p.items {
			listing, skip := readListing(item)
			key := keyOf(listing.Resource)
			if skip == "" && seen[key] {
				skip = Repeated
			}
			if skip != "" {
				summary.Skipped[skip]++
				continue
			}
			seen[key] = true
			listings = append(listings, listing)
		}
		keep(listings)
		summary.Listings += len(listings)
		if summary.Complete = p.total >= 0 && p.next >= p.total; summary.Complete {
			return summary, nil
		}
		offset, previous = p.next, p
	}
	return summary, fmt.Errorf("the Bazaar did not end within %d pages", maxPages)
}

type page struct {
	items []canon.Value
	text  string // of the items
	// total is negative if the catalogue does not give it.
	limit, next, total int64
}

func (c Catalogue) page(ctx context.Context, offset int64) (page, error) {
	u := *c.URL
	query := u.Query()
	query.Set("limit", strconv.Itoa(pageSize))
	query.Set("offset", strconv.FormatInt(offset, 10))
	u.RawQuery = query.Encode()
	response, err := c.Client.Do(ctx, fetch.Request{URL: u.String()})
	if err == nil {
		err = response.Err()
	}
	if err != nil {
		return page{}, err
	}
	document, _ := canon.Parse(bytes.TrimPrefix(response.Body, []byte("\ufeff")))
	items := document.Get("items")
	if items.Kind() != canon.Array {
		items = document.Get("resources")
	}
	if items.Kind() != canon.Array {
		return page{}, errors.New("the answer is not a list of x402 resources; its URL usually ends in /discovery/resources")
	}

	// Pages can be short, and the catalogue may change our limit and offset: only its own figures say where the next begins.
	p := page{items: items.Items(), text: items.Raw(), limit: int64(len(items.Items())), total: -1}
	paging := document.Get("pagination")
	if limit, _ := paging.Get("limit").Int(); limit > 0 {
		p.limit = limit
	}
	if served, ok := paging.Get("offset").Int(); ok {
		offset = served
	}
	if total, ok := paging.Get("total").Int(); ok {
		p.total = total
	}
	p.next = offset + p.limit
	return p, nil
}
