package registry

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

const officialMeta = "io.modelcontextprotocol.registry/official"

// The official registry's own limits are lower; another registry may have none.
const (
	maxName  = 200
	maxShort = 255
	maxLong  = 2048
	maxItems = 50

	maxRecordBytes = 1 << 20
)

// Defect says why a record cannot be used.
type Defect string

// The defects.
const (
	Unreadable    Defect = "unreadable"
	BadName       Defect = "bad_name"
	BadField      Defect = "bad_member"
	UnknownStatus Defect = "unknown_status"
)

// Record is one version of a server. A defective one has its Name, if that could be read, and no more.
// A sync that is cut short stores one as JSON.
type Record struct {
	Name   string       `json:"name"`
	Defect Defect       `json:"defect,omitempty"`
	Status store.Status `json:"status"`
	Latest bool         `json:"latest"`
	// Unmarked says that the registry does not tell which version is the latest. Losing it costs only a request.
	Unmarked bool `json:"-"`
	// Details are the version's own, its PublishedAt too. Remotes are as published, unchecked.
	Details store.Details `json:"details"`
}

// readRecord takes the current envelope, and the flat and snake-case shapes before it.
func readRecord(data []byte) Record {
	if len(data) > maxRecordBytes {
		return unreadable(data)
	}
	root, err := canon.Parse(data)
	if err != nil || root.Kind() != canon.Object {
		return unreadable(data)
	}
	// In an envelope, server._meta is the publisher's and says nothing of status.
	server, meta := root, root.Get("_meta").Get(officialMeta)
	if root.Get("server").Kind() == canon.Object {
		server = root.Get("server")
	}
	name := server.Get("name").Text()
	if !validName(name) {
		return Record{Defect: BadName}
	}
	status := store.Status(strings.ToLower(cmp.Or(meta.Get("status").Text(), server.Get("status").Text(), "active")))
	if !status.Listed() && status != store.Deleted {
		return Record{Name: name, Defect: UnknownStatus}
	}

	var r reader
	latest := field(meta, "isLatest", "is_latest")
	record := Record{Name: name, Status: status, Latest: latest.True(), Unmarked: !latest.Present()}
	record.Details = store.Details{
		Title:         r.text(server.Get("title"), maxShort),
		Description:   r.text(server.Get("description"), maxLong),
		Version:       r.text(server.Get("version"), maxShort),
		WebsiteURL:    r.text(field(server, "websiteUrl", "website_url"), maxLong),
		StatusMessage: r.text(meta.Get("statusMessage"), maxLong),
		PublishedAt:   readTime(field(meta, "publishedAt", "published_at")),
		UpdatedAt:     readTime(field(meta, "updatedAt", "updated_at")),
	}
	repository := server.Get("repository")
	if url := r.text(repository.Get("url"), maxLong); url != "" {
		record.Details.Repository = &store.Repository{URL: url, Subfolder: r.text(repository.Get("subfolder"), maxShort)}
	}
	for _, remote := range r.objects(server.Get("remotes")) {
		record.Details.Remotes = append(record.Details.Remotes, store.Remote{
			Type: r.text(field(remote, "type", "transport_type"), maxShort),
			URL:  r.text(remote.Get("url"), maxLong+1), // what is cut stays too long to be an endpoint
		})
	}
	for _, p := range r.objects(server.Get("packages")) {
		record.Details.Packages = append(record.Details.Packages, withStart(store.Package{
			Registry:   r.text(field(p, "registryType", "registry_type"), maxShort),
			Identifier: r.text(p.Get("identifier"), maxLong),
			Version:    r.text(p.Get("version"), maxShort),
		}, p))
	}
	if r.bad {
		return Record{Name: name, Defect: BadField}
	}
	return record
}

// unreadable still looks for the name, so that a record which is beyond our limits does not count as absent.
func unreadable(data []byte) Record {
	var record struct {
		Name   string
		Server struct{ Name string }
	}
	_ = json.Unmarshal(data, &record) // what is of another type stays empty
	if name := cmp.Or(record.Server.Name, record.Name); validName(name) {
		return Record{Name: name, Defect: Unreadable}
	}
	return Record{Defect: Unreadable}
}

// validName holds to the registry's namespace/name, and keeps out the namespace of Lookout's own listing.
func validName(name string) bool {
	parts := strings.Split(name, "/") // early names could have a further slash
	return len(name) <= maxName && len(parts) > 1 && !slices.ContainsFunc(parts, badPart) && !strings.EqualFold(parts[0], "lookout")
}

func badPart(part string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return strings.Trim(part, ".") == "" || strings.Trim(part, allowed) != ""
}

func field(v canon.Value, current, older string) canon.Value {
	if value := v.Get(current); value.Present() {
		return value
	}
	return v.Get(older)
}

func readTime(v canon.Value) time.Time {
	at, err := time.Parse(time.RFC3339Nano, v.Text())
	if at = at.UTC(); err != nil || at.Year() < 1970 || at.Year() > 9999 {
		return time.Time{}
	}
	return at
}

// reader notes a field of the wrong type. Reading it as absent would look like a change of the listing.
type reader struct{ bad bool }

func (r *reader) text(v canon.Value, maxRunes int) string {
	r.bad = r.bad || v.Present() && v.Kind() != canon.String
	return text.Cap(v.Text(), maxRunes)
}

func (r *reader) objects(v canon.Value) []canon.Value {
	r.bad = r.bad || v.Present() && v.Kind() != canon.Array
	items := v.Items()
	for _, item := range items {
		r.bad = r.bad || item.Kind() != canon.Object
	}
	return items[:min(len(items), maxItems)]
}
