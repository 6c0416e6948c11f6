package store

import (
	"context"
	"errors"
	"strings"

	"github.com/mcplookout/lookout/toolset"
)

// A level is how prominent a term is in a listing. A term is indexed once for its level and once
// for each below, under that level's mark. So the best matches are a short list of their own, and
// a search need not rank every listing that has a common word somewhere.
type level int

const (
	levelMention level = iota // anywhere
	levelTool                 // in a tool's name, or in several descriptions
	levelTopic                // in the title, description or address, or in several tools' names
	levelName                 // in the ref
)

// mark is a character that no term has, and that FTS5's ascii tokenizer keeps.
func (l level) mark() string { return [...]string{"", "³", "²", "¹"}[l] }

// At four levels each, these keep a listing within the megabyte that a tsvector can hold.
const maxIndexedTerms, maxIndexedBytes = 8000, 240_000

// document is the terms of one listing.
type document struct {
	levels   map[string]level
	mentions map[string]int
	bytes    int
}

func (d *document) add(text string, at level) {
	for _, term := range appendTerms(nil, text, true) {
		old, known := d.levels[term]
		if !known {
			if len(d.levels) >= maxIndexedTerms || d.bytes >= maxIndexedBytes {
				continue
			}
			d.bytes += len(term)
		}
		d.mentions[term]++
		switch {
		case at == levelTool && old == levelTool:
			d.levels[term] = levelTopic
		case at == levelMention && d.mentions[term] >= 3:
			d.levels[term] = max(old, levelTool)
		default:
			d.levels[term] = max(old, at)
		}
	}
}

func (d *document) String() string {
	var text strings.Builder
	for term, top := range d.levels {
		for at := levelMention; at <= top; at++ {
			text.WriteString(" " + at.mark() + term)
		}
	}
	return strings.TrimPrefix(text.String(), " ")
}

// distinctive drops the part of a ref that half of the registry shares.
func distinctive(ref string) string { return strings.TrimPrefix(ref, "io.github.") }

func (t *tx) document(ctx context.Context, l Listing) *document {
	d := &document{levels: map[string]level{}, mentions: map[string]int{}}
	d.add(distinctive(l.Ref), levelName)
	d.add(l.Details.Title+" "+l.Details.Description, levelTopic)
	for _, p := range l.Details.Packages {
		d.add(p.Identifier, levelTopic)
	}
	endpoints, err := endpointsOf(ctx, t, l.ID)
	t.fail(err)
	var tools []toolset.Tool
	for _, e := range endpoints {
		if t.hidesFrom(ctx, l, e) {
			continue
		}
		d.add(addressKey(e.URL), levelTopic)
		if e.Kind == X402 {
			t.addResources(ctx, d, e.ID)
		}
		if e.State.Tools.Digest == "" || tools != nil {
			continue // a listing's endpoints are mostly one server over several transports
		}
		saved, err := readBlob(ctx, t, e.State.Tools.Digest, maxInflated)
		if errors.Is(err, ErrDamaged) || errors.Is(err, ErrNotFound) {
			continue // damage is for fsck to report, and must not stop a sync
		}
		t.fail(err)
		if list, err := toolset.Unmarshal(saved); err == nil {
			tools = list.Tools()
		}
	}
	for _, tool := range tools {
		d.add(tool.Name, levelTool)
	}
	for _, tool := range tools {
		d.add(tool.Title+" "+tool.Description, levelMention)
	}
	if strings.HasPrefix(l.Ref, "io.github.") {
		d.add("io github", levelMention) // so that a whole ref still finds its listing
	}
	return d
}

// index brings a listing's search entry up to date.
func (t *tx) index(ctx context.Context, l Listing) {
	t.searchChanged = true
	if l.Status.Listed() {
		t.exec(ctx, t.dialect(`INSERT OR REPLACE INTO search (rowid, terms) VALUES ($1, $2)`, indexOnPostgres), l.ID, t.document(ctx, l).String())
	} else {
		t.exec(ctx, t.dialect(`DELETE FROM search WHERE rowid = $1`, `DELETE FROM search WHERE listing_id = $1`), l.ID)
	}
}

const indexOnPostgres = `INSERT INTO search (listing_id, terms) VALUES ($1, array_to_tsvector(array_remove(string_to_array($2, ' '), '')))
	ON CONFLICT (listing_id) DO UPDATE SET terms = excluded.terms`

func (t *tx) indexListingsOf(ctx context.Context, endpointID int64) {
	listings := txList(ctx, t, scanListing, `SELECT `+listingColumns+` FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id
		WHERE le.endpoint_id = $1 AND le.position IS NOT NULL ORDER BY l.id`, endpointID)
	for _, l := range listings {
		t.index(ctx, l)
	}
}
