package x402

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/observation"
)

// ManifestState says what was found at /.well-known/x402.
type ManifestState string

// The states of a manifest.
const (
	ManifestUnseen     ManifestState = "unseen" // not asked for, or no usable answer
	ManifestAbsent     ManifestState = "absent"
	ManifestMalformed  ManifestState = "malformed"
	ManifestWellFormed ManifestState = "well_formed"
)

// Manifest is what a host says of itself. Its strings are untrusted text.
type Manifest struct {
	State ManifestState
	// Resources are those on the host's own origin, each once, in the manifest's order.
	Resources []ManifestResource
	// Website is the first link to a home page, documentation or repository.
	Website string
}

// ManifestResource is a resource that a manifest names. Method is empty if it declares none.
type ManifestResource struct{ URL, Method string }

func judgeManifest(o *Observation) Manifest {
	found := Manifest{State: ManifestUnseen}
	for _, attempt := range o.Manifest {
		switch status := attempt.Status; {
		case attempt.Failure != "" && attempt.Failure != observation.RedirectUnfollowed, status >= 500,
			slices.Contains([]int{http.StatusRequestTimeout, http.StatusMisdirectedRequest, http.StatusTooEarly, http.StatusTooManyRequests}, status):
			return Manifest{State: ManifestUnseen}
		case attempt.Body != "":
			if found = readManifest(o.Bodies[attempt.Body], o.Origin); found.State != ManifestMalformed {
				return found
			}
		case found.State == ManifestUnseen:
			// A site that answers every path with its home page has no manifest either.
			found.State = ManifestAbsent
		}
	}
	return found
}

// readManifest knows the shapes in use: a list under one of four names, or a bare one, of URLs or of objects.
func readManifest(body []byte, origin string) Manifest {
	document, err := parse(body)
	if errors.Is(err, errOverLimit) {
		return Manifest{State: ManifestUnseen}
	}
	entries := document.Items()
	recognised := document.Get("x402Version").Present() || len(document.Get("accepts").Items()) > 0
	for _, name := range []string{"resources", "endpoints", "services", "routes"} {
		list := document.Get(name)
		recognised = recognised || list.Kind() == canon.Array || list.Kind() == canon.Object
		entries = slices.Concat(entries, list.Items())
	}

	manifest := Manifest{State: ManifestWellFormed, Website: website(document)}
	seen := map[ManifestResource]bool{}
	for _, entry := range entries {
		if resource, ok := manifestResource(entry, origin); ok && !seen[resource] {
			seen[resource] = true
			manifest.Resources = append(manifest.Resources, resource)
		}
	}
	if !recognised && manifest.Resources == nil {
		return Manifest{State: ManifestMalformed}
	}
	return manifest
}

func manifestResource(entry canon.Value, origin string) (ManifestResource, bool) {
	link := cmp.Or(entry.Text(), entry.Get("url").Text(), entry.Get("resource").Text(),
		entry.Get("resource").Get("url").Text(), entry.Get("endpoint").Text(), entry.Get("path").Text())
	method := entry.Get("method").Text()
	if first, rest, ok := strings.Cut(link, " "); ok { // "POST /search"
		method, link = first, rest
	}
	if strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "//") {
		link = origin + link
	}
	if len(link) <= len(origin) || !strings.EqualFold(link[:len(origin)], origin) || link[len(origin)] != '/' {
		return ManifestResource{}, false
	}
	return ManifestResource{URL: origin + link[len(origin):], Method: strings.ToUpper(method)}, true
}

func website(document canon.Value) string {
	const longest = 512
	for _, name := range []string{"website", "homepage", "docs", "documentation", "documentationUrl", "docsUrl", "repository"} {
		link := document.Get(name).Text()
		if u, err := url.Parse(link); err == nil && len(link) <= longest && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http") {
			return link
		}
	}
	return ""
}
