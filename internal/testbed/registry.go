package testbed

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const registryMeta = "io.modelcontextprotocol.registry/official"

// Registry is a stand-in for the official MCP registry, with its paging, filters and errors.
// As there, moving isLatest to another version leaves that version's updatedAt alone.
type Registry struct {
	*httptest.Server

	mu       sync.Mutex
	records  []registryRecord // by name, then version
	fault    func(http.ResponseWriter, *http.Request) bool
	requests []string
}

type registryRecord struct {
	name, version string
	server        json.RawMessage
	meta          registryStatus
}

type registryStatus struct {
	Status          string    `json:"status"`
	StatusMessage   string    `json:"statusMessage,omitempty"`
	StatusChangedAt time.Time `json:"statusChangedAt,omitzero"`
	IsLatest        bool      `json:"isLatest"`
	PublishedAt     time.Time `json:"publishedAt"`
	UpdatedAt       time.Time `json:"updatedAt"`
}

func (r registryRecord) MarshalJSON() ([]byte, error) {
	meta, err := json.Marshal(r.meta)
	return fmt.Appendf(nil, `{"server":%s,"_meta":{%q:%s}}`, r.server, registryMeta, meta), err
}

// StartRegistry starts an empty registry, which the caller closes.
func StartRegistry() *Registry {
	r := &Registry{}
	routes := http.NewServeMux()
	for _, version := range []string{"v0", "v0.1"} {
		routes.HandleFunc("GET /"+version+"/servers", r.list)
		routes.HandleFunc("GET /"+version+"/servers/{name}/versions", r.versions)
	}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests = append(r.requests, request.URL.RequestURI())
		if r.fault == nil || !r.fault(w, request) {
			routes.ServeHTTP(w, request)
		}
	}))
	return r
}

// Load replaces all records with those of a saved page in the current shape.
func (r *Registry) Load(data []byte) error {
	var page struct {
		Servers []struct {
			Server json.RawMessage
			Meta   map[string]registryStatus `json:"_meta"`
		}
	}
	if err := json.Unmarshal(data, &page); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = nil
	for _, record := range page.Servers {
		r.put(record.Server, record.Meta[registryMeta])
	}
	return nil
}

// Publish adds a server.json as the latest version of its name.
func (r *Registry) Publish(at time.Time, server string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.promote(r.put(json.RawMessage(server), registryStatus{Status: "active", PublishedAt: at, UpdatedAt: at}))
}

// SetStatus deprecates, deletes or restores one version.
func (r *Registry) SetStatus(at time.Time, name, version, status, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, _ := r.find(name, version)
	meta := &r.records[i].meta
	meta.Status, meta.StatusMessage, meta.StatusChangedAt, meta.UpdatedAt = status, message, at, at
	r.promote(name)
}

// Drop makes every name with this prefix vanish without a trace.
func (r *Registry) Drop(prefix string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = slices.DeleteFunc(r.records, func(record registryRecord) bool { return strings.HasPrefix(record.name, prefix) })
}

// Fault sees each request first, and answers it in the registry's place by returning true.
func (r *Registry) Fault(fault func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

// Requests returns the paths and queries asked for since the last call.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *Registry) put(server json.RawMessage, meta registryStatus) (name string) {
	var key struct{ Name, Version string }
	_ = json.Unmarshal(server, &key) // a test may publish a defective record
	record := registryRecord{key.Name, key.Version, server, meta}
	if i, found := r.find(key.Name, key.Version); found {
		r.records[i] = record
	} else {
		r.records = slices.Insert(r.records, i, record)
	}
	return key.Name
}

func (r *Registry) find(name, version string) (int, bool) {
	return slices.BinarySearchFunc(r.records, 0, func(record registryRecord, _ int) int {
		return cmp.Or(cmp.Compare(record.name, name), cmp.Compare(record.version, version))
	})
}

func (r *Registry) named(name string) []registryRecord {
	start, _ := r.find(name, "")
	end, _ := r.find(name+"\x00", "")
	return r.records[start:end]
}

func (r *Registry) promote(name string) {
	var latest *registryStatus
	records := r.named(name)
	for i := range records {
		meta := &records[i].meta
		if meta.IsLatest = false; meta.Status != "deleted" && (latest == nil || !meta.PublishedAt.Before(latest.PublishedAt)) {
			latest = meta
		}
	}
	if latest != nil {
		latest.IsLatest = true
	}
}

func (r *Registry) list(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "30"))
	if err != nil || limit < 1 || limit > 100 || query.Has("search") && len(query.Get("search")) < 3 {
		http.Error(w, `{"title":"Unprocessable Entity"}`, http.StatusUnprocessableEntity)
		return
	}
	var since time.Time
	if query.Has("updated_since") {
		if since, err = time.Parse(time.RFC3339, query.Get("updated_since")); err != nil || query.Get("include_deleted") == "false" {
			http.Error(w, `{"title":"Bad Request"}`, http.StatusBadRequest)
			return
		}
	}
	start := 0
	if name, version, ok := strings.Cut(query.Get("cursor"), ":"); ok {
		start, _ = r.find(name, version+"\x00")
	}
	var page []registryRecord
	for _, record := range r.records[start:] {
		switch version := query.Get("version"); {
		case record.meta.Status == "deleted" && since.IsZero() && query.Get("include_deleted") != "true":
		case !since.IsZero() && !record.meta.UpdatedAt.After(since):
		case version == "latest" && !record.meta.IsLatest, version != "" && version != "latest" && version != record.version:
		case strings.Contains(record.name, query.Get("search")):
			page = append(page, record)
		}
		if len(page) == limit { // so the last page can be empty
			writeRegistryPage(w, page, record.name+":"+record.version)
			return
		}
	}
	writeRegistryPage(w, page, "")
}

func (r *Registry) versions(w http.ResponseWriter, request *http.Request) {
	page := slices.DeleteFunc(slices.Clone(r.named(request.PathValue("name"))), func(record registryRecord) bool { return record.meta.Status == "deleted" })
	if len(page) == 0 {
		http.Error(w, `{"title":"Not Found"}`, http.StatusNotFound)
		return
	}
	writeRegistryPage(w, page, "")
}

func writeRegistryPage(w http.ResponseWriter, records []registryRecord, next string) {
	type metadata struct {
		Count int    `json:"count"`
		Next  string `json:"nextCursor,omitempty"`
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		Servers  []registryRecord `json:"servers"`
		Metadata metadata         `json:"metadata"`
	}{append([]registryRecord{}, records...), metadata{len(records), next}})
}
