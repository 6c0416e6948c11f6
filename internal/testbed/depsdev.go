package testbed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// DepsDevPackage is a package of the stand-in, with the versions 1.0.0 and, by default, 2.0.0.
type DepsDevPackage struct {
	Source     string
	Deprecated bool
	// Dependents are those of 1.0.0. Nobody depends on the fresh release yet.
	Dependents int
	// Direct names its dependencies. GraphError says that they could not be resolved.
	Direct     []string
	GraphError string
}

// DepsDev stands in for deps.dev.
type DepsDev struct {
	URL string
	// Status, unless zero, is how it answers everything.
	Status   atomic.Int32
	Requests atomic.Int32
}

// NewDepsDev starts the stand-in on loopback, with packages by system/name.
func NewDepsDev(t testing.TB, packages map[string]DepsDevPackage) *DepsDev {
	s := &DepsDev{}
	serve := func(w http.ResponseWriter, r *http.Request) {
		s.Requests.Add(1)
		p, known := packages[r.PathValue("system")+"/"+r.PathValue("name")]
		key := func(name, version string) string {
			return fmt.Sprintf(`"versionKey":{"system":%q,"name":%q,"version":%q}`, strings.ToUpper(r.PathValue("system")), name, version)
		}
		name := r.PathValue("name")
		switch version := r.PathValue("version"); {
		case s.Status.Load() != 0:
			w.WriteHeader(int(s.Status.Load()))
		case !known:
			http.Error(w, "package not found", http.StatusNotFound)
		case version == "":
			fmt.Fprintf(w, `{"versions":[{%s,"publishedAt":"2025-01-01T00:00:00Z"},{%s,"isDefault":true},{%s,"publishedAt":"2026-01-01T00:00:00Z"}]}`,
				key(name, "1.0.0"), key(name, "2.0.0"), key(name, "3.0.0-beta"))
		case version == "2.0.0":
			fmt.Fprintf(w, `{"isDeprecated":%t,"relatedProjects":[{"projectKey":{"id":"github.com/else/where"},"relationType":"ISSUE_TRACKER"},`+
				`{"projectKey":{"id":%q},"relationType":"SOURCE_REPO"}]}`, p.Deprecated, p.Source)
		case version == "2.0.0:dependencies":
			fmt.Fprintf(w, `{"nodes":[{%s,"relation":"SELF"},{%s,"relation":"INDIRECT"}`, key(name, "2.0.0"), key("far", "1.0.0"))
			for _, direct := range p.Direct {
				fmt.Fprintf(w, `,{%s,"relation":"DIRECT"}`, key(direct, "1.0.0"))
			}
			fmt.Fprintf(w, `],"edges":[],"error":%q}`, p.GraphError)
		case version == "2.0.0:dependents":
			fmt.Fprint(w, `{"dependentCount":0}`)
		case version == "1.0.0:dependents":
			fmt.Fprintf(w, `{"dependentCount":%d}`, p.Dependents)
		default:
			http.Error(w, "version not found", http.StatusNotFound)
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v3/systems/{system}/packages/{name}", serve)
	mux.HandleFunc("GET /v3alpha/systems/{system}/packages/{name}/versions/{version}", serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}
