package unpaid

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/x402"
)

// ParseURL validates and normalises a resource's URL. A path segment written {id} becomes :id.
func ParseURL(raw string) (*url.URL, error) {
	path, query, hasQuery := strings.Cut(strings.TrimSpace(raw), "?")
	segments := strings.Split(path, "/")
	const firstOfPath = 3 // after "https:", "" and the host
	for i, segment := range segments {
		if i >= firstOfPath && strings.HasPrefix(segment, "{") && strings.HasSuffix(segment, "}") {
			segments[i] = ":" + segment[1:len(segment)-1]
		}
	}
	if raw = strings.Join(segments, "/"); hasQuery {
		raw += "?" + query
	}
	u, err := netguard.ParseURL(raw)
	if err == nil && u.User != nil {
		return nil, errors.New("the URL holds a user name or password, which an unpaid probe never sends; remove it")
	}
	return u, err
}

// ParseResource returns the resource that a user named, and its parsed URL. An empty method means GET.
func ParseResource(rawURL, method string) (x402.Resource, *url.URL, error) {
	u, err := ParseURL(rawURL)
	if err != nil {
		return x402.Resource{}, nil, err
	}
	resource := x402.Resource{URL: u.String(), Method: strings.ToUpper(strings.TrimSpace(method))}
	if resource.Method == "" {
		resource.Method = http.MethodGet
	}
	if resource.Unprobed() != "" {
		return x402.Resource{}, nil, fmt.Errorf("the method %.20q is never sent, since it could change something or hide the terms; use GET or POST", method)
	}
	return resource, u, nil
}

// target fills in the listing's examples. They cannot lead off the resource's origin, or up its path.
func target(r x402.Resource) (u *url.URL, complete bool, err error) {
	if u, err = netguard.ParseURL(r.URL); err != nil {
		return nil, false, err
	}
	complete = true
	segments := strings.Split(u.EscapedPath(), "/")
	for i, segment := range segments {
		name, placeholder := strings.CutPrefix(segment, ":")
		if example := r.Path[name]; placeholder && strings.Trim(example, ".") != "" {
			segments[i] = url.PathEscape(example)
		} else if placeholder || segment == "*" {
			complete = false
		}
	}
	u.RawPath = strings.Join(segments, "/")
	if u.Path, err = url.PathUnescape(u.RawPath); err != nil {
		return nil, false, err
	}

	if r.Method == http.MethodGet {
		own, examples := u.Query(), url.Values{}
		for name, values := range r.Query {
			if !own.Has(name) {
				examples[name] = values
			}
		}
		u.RawQuery = strings.Trim(u.RawQuery+"&"+examples.Encode(), "&")
	}
	return u, complete, nil
}
