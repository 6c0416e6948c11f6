// Package bazaar reads an x402 discovery catalogue.
package bazaar

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
)

const (
	coinbase = "https://api.cdp.coinbase.com/platform/v2/x402/discovery/resources"
	pageSize = 100 // the most that the specification allows
	maxPages = 20_000

	// A sweep is held in memory until it ends, since a host's resources are spread over its pages.
	maxResources     = 200_000
	maxHeldBytes     = 64 << 20
	maxHostResources = 25_000
	maxItemBytes     = 1 << 20
)

// Address returns the list's URL for the value of --bazaar: "coinbase", a facilitator's origin, or the list itself.
func Address(flag string) (*url.URL, error) {
	if flag == "coinbase" {
		flag = coinbase
	}
	u, err := netguard.ParseURL(flag)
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
	Client fetch.Client
	// Gap is the least time between two pages, since fast paging gets throttled.
	Gap time.Duration
}

// swept is what one sweep read.
type swept struct {
	// Hosts holds the listings by origin, with each different entry of a resource that has several.
	Hosts map[string][]listing
	// Partial holds the origins of which an entry was beyond our limits. Nothing of theirs counts as absent.
	Partial  map[string]bool
	Listings int
	Skipped  map[SkipReason]int
	// Complete says that the sweep reached the end of the list. Even then a listing can have been
	// missed, as rows shift between pages.
	Complete bool

	seen      map[resourceKey]bool
	held      map[[sha256.Size]byte]bool
	heldBytes int
}

// add keeps or skips an entry. It fails when the sweep can hold no more.
func (s *swept) add(item json.RawMessage) error {
	l, skip := readItem(item)
	digest := l.digest()
	switch {
	case skip != "":
	case s.held[digest]:
		skip = repeated
	case len(s.Hosts[l.Origin]) >= maxHostResources:
		skip = hostTooLarge
	}
	if skip != "" {
		if s.Skipped[skip]++; l.Origin == "" || skip == repeated || s.Partial[l.Origin] {
			return nil
		}
		s.Partial[l.Origin] = true
	}
	if s.heldBytes += l.size(); len(s.held) == maxResources || s.heldBytes > maxHeldBytes {
		return fmt.Errorf("the Bazaar lists over %d resources or %d MiB of text; nothing was marked gone", maxResources, maxHeldBytes>>20)
	}
	if skip != "" {
		return nil
	}
	s.Hosts[l.Origin], s.held[digest] = append(s.Hosts[l.Origin], l), true
	if key := keyOf(l.Resource); s.seen[key] {
		s.Skipped[repeated]++
	} else {
		s.seen[key] = true
		s.Listings++
	}
	return nil
}

// sweep reads the whole list, or what it can before an error. Progress is told of each page.
func (c Catalogue) sweep(ctx context.Context, progress func(resources int)) (*swept, error) {
	summary := &swept{Hosts: map[string][]listing{}, Partial: map[string]bool{}, Skipped: map[SkipReason]int{},
		seen: map[resourceKey]bool{}, held: map[[sha256.Size]byte]bool{}}
	defer func() { summary.seen, summary.held = nil, nil }()
	pace := rate.NewLimiter(rate.Every(c.Gap), 1)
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
		if p.next <= offset || p.digest == previous.digest {
			// A file, which says nothing of paging, is the same at every offset.
			if summary.Complete = p.total < 0; summary.Complete {
				return summary, nil
			}
			return summary, fmt.Errorf("the Bazaar does not page beyond offset %d of %d", offset, p.total)
		}

		for _, item := range p.items {
			if err := summary.add(item); err != nil {
				return summary, err
			}
		}
		if progress != nil {
			progress(summary.Listings)
		}
		if summary.Complete = p.total >= 0 && p.next >= p.total; summary.Complete {
			return summary, nil
		}
		offset, previous = p.next, p
	}
	return summary, fmt.Errorf("the Bazaar did not end within %d pages", maxPages)
}

type page struct {
	items  []json.RawMessage
	digest [sha256.Size]byte // of the items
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
	// Each item is parsed alone, so that one which is too deep costs only itself.
	var document struct{ Items, Resources, Pagination json.RawMessage }
	_ = json.Unmarshal(bytes.TrimPrefix(response.Body, []byte("\ufeff")), &document) // what is no object has no list
	items := document.Items
	if !bytes.HasPrefix(items, []byte("[")) {
		items = document.Resources
	}
	p := page{digest: sha256.Sum256(items), total: -1}
	if json.Unmarshal(items, &p.items) != nil || p.items == nil {
		return page{}, errors.New("the answer is not a list of x402 resources; its URL usually ends in /discovery/resources")
	}

	// Pages can be short, and the catalogue may change our limit and offset: only its own figures say where the next begins.
	p.limit = int64(len(p.items))
	paging, _ := canon.Parse(document.Pagination)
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
