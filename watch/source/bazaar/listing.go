package bazaar

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/probe/x402/unpaid"
)

// listing is one catalogue entry. Its terms are left out: only the live 402 says what is asked.
type listing struct {
	Origin   string
	Resource x402.Resource
	// Name, Description, Website and Tags are untrusted text, capped in length.
	Name, Description, Website string
	Tags                       []string
}

// resourceKey is a resource's identity.
type resourceKey struct{ url, method, tool string }

func keyOf(r x402.Resource) resourceKey { return resourceKey{r.URL, r.Method, r.Tool} }

// SkipReason says why an entry is not a listing.
type SkipReason string

// The reasons to skip an entry.
const (
	noURL        SkipReason = "no_url"
	notHTTP      SkipReason = "not_http"
	badURL       SkipReason = "bad_url"
	localhost    SkipReason = "localhost"
	unknownType  SkipReason = "unknown_type"
	repeated     SkipReason = "repeated"
	unreadable   SkipReason = "unreadable"
	hostTooLarge SkipReason = "host_too_large"
	nameTaken    SkipReason = "name_taken"
)

const (
	maxName        = 200
	maxDescription = 1000
	maxTags        = 20
	maxExamples    = 32
	maxExampleSize = 256
)

// size is about what a listing's text takes in memory. Each example costs a map's entry too.
func (l listing) size() int {
	const perExample, perTag = 400, 16
	r := l.Resource
	size := len(l.Origin) + len(r.URL) + len(r.Tool) + len(l.Name) + len(l.Description) + len(l.Website) + perExample*(len(r.Query)+len(r.Path))
	for _, tag := range l.Tags {
		size += perTag + len(tag)
	}
	return size
}

func (l listing) digest() [sha256.Size]byte {
	encoded, _ := json.Marshal(l) // its types always encode
	return sha256.Sum256(encoded)
}

// readItem gives the origin even of an entry that is too large or too deep to read, if it can.
func readItem(item json.RawMessage) (listing, SkipReason) {
	if len(item) <= maxItemBytes {
		if parsed, err := canon.Parse(item); err == nil {
			return readListing(parsed)
		}
	}
	// What is of another type stays empty.
	var flat struct{ Resource, URL string }
	var nested struct{ Resource struct{ URL string } }
	_, _ = json.Unmarshal(item, &flat), json.Unmarshal(item, &nested)
	u, err := unpaid.ParseURL(strings.TrimSpace(cmp.Or(flat.Resource, nested.Resource.URL, flat.URL)))
	if err != nil {
		return listing{}, unreadable
	}
	return listing{Origin: netguard.Origin(u)}, unreadable
}

func readListing(item canon.Value) (listing, SkipReason) {
	link := strings.TrimSpace(cmp.Or(item.Get("resource").Text(), item.Get("resource").Get("url").Text(), item.Get("url").Text()))
	u, err := unpaid.ParseURL(link)
	switch scheme, _, _ := strings.Cut(strings.ToLower(link), "://"); {
	case link == "":
		return listing{}, noURL
	case scheme != "http" && scheme != "https":
		return listing{}, notHTTP
	case err != nil:
		return listing{}, badURL
	case strings.HasSuffix("."+strings.TrimSuffix(u.Hostname(), "."), ".localhost"):
		return listing{}, localhost
	}

	input, description := item.Get("extensions").Get("bazaar").Get("info").Get("input"), item.Get("description").Text()
	for _, entry := range item.Get("accepts").Items() { // where version 1 has them
		if !input.Present() {
			input = entry.Get("outputSchema").Get("input")
		}
		description = cmp.Or(description, entry.Get("description").Text())
	}
	metadata := item.Get("metadata")
	resource := readInput(input)
	resource.URL = u.String()
	declared := strings.TrimSpace(cmp.Or(input.Get("method").Text(), item.Get("method").Text(), metadata.Get("method").Text()))
	resource.Method, resource.MethodGuessed = methodOf(declared), declared == ""
	switch kind := cmp.Or(item.Get("type").Text(), "http"); {
	case kind == "mcp" || input.Get("type").Text() == "mcp":
		resource.Tool = oneLine(cmp.Or(input.Get("toolName").Text(), input.Get("tool").Text(), "unnamed"), maxName)
	case kind != "http":
		return listing{}, unknownType
	}

	l := listing{
		Origin:      netguard.Origin(u),
		Resource:    resource,
		Name:        oneLine(cmp.Or(item.Get("serviceName").Text(), item.Get("name").Text()), maxName),
		Description: oneLine(cmp.Or(description, item.Get("resource").Get("description").Text()), maxDescription),
	}
	for _, name := range []string{"website", "homepage", "docs", "documentation", "repository"} {
		if site, err := netguard.ParseURL(cmp.Or(item.Get(name).Text(), metadata.Get(name).Text())); err == nil && site.User == nil {
			l.Website = cmp.Or(l.Website, site.String())
		}
	}
	tags := item.Get("tags").Strings()
	for _, tag := range tags[:min(len(tags), maxTags)] {
		l.Tags = append(l.Tags, oneLine(tag, maxName))
	}
	slices.Sort(l.Tags)
	return l, ""
}

func methodOf(declared string) string {
	method := strings.ToUpper(declared)
	switch method {
	case "":
		return http.MethodGet
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead, http.MethodOptions:
		return strings.Clone(method)
	}
	return "OTHER"
}

func readInput(input canon.Value) x402.Resource {
	var resource x402.Resource
	for name, example := range examples(input.Get("queryParams")) {
		if resource.Query == nil {
			resource.Query = url.Values{}
		}
		resource.Query.Set(name, example)
	}
	resource.Path = examples(input.Get("pathParams"))
	for _, name := range []string{"body", "bodyFields", "queryParams", "headerFields"} {
		field := input.Get(name)
		resource.DeclaresInput = resource.DeclaresInput || len(field.Fields()) > 0 || len(field.Items()) > 0 || field.Text() != ""
	}
	for _, name := range []string{"inputSchema", "schema"} {
		resource.DeclaresInput = resource.DeclaresInput || len(input.Get(name).Get("properties").Fields()) > 0
	}
	return resource
}

// examples reads sample parameters. Version 1 listings often describe a parameter in place of giving a value.
func examples(parameters canon.Value) map[string]string {
	var found map[string]string
	for _, field := range parameters.Fields() {
		value := field.Value
		if value.Kind() == canon.Object {
			if value = field.Value.Get("example"); !value.Present() {
				value = field.Value.Get("default")
			}
		}
		example := value.Text()
		if value.Kind() == canon.Number || value.Kind() == canon.Bool {
			example = value.Raw()
		}
		if example != "" && len(field.Key)+len(example) <= maxExampleSize && len(found) < maxExamples {
			if found == nil {
				found = map[string]string{}
			}
			found[strings.Clone(field.Key)] = strings.Clone(example)
		}
	}
	return found
}

// oneLine copies what it keeps, so that the rest of the entry can be freed.
func oneLine(s string, maxRunes int) string {
	return strings.Clone(text.Cap(strings.TrimSpace(s), maxRunes))
}
