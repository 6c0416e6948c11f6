// Package depsdev reads a package's source repository, dependencies and dependents from deps.dev,
// whose data is under CC BY 4.0.
package depsdev

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
)

// DefaultAPI is the address of the public service.
const DefaultAPI = "https://api.deps.dev"

const (
	// Dependents are counted by version, so a fresh release has none: earlier ones are asked too.
	versionsCounted  = 4
	mostDependencies = 200
	// maxText bounds a version and a source, which are stored.
	maxText = 512
)

// ErrNotFound says that deps.dev does not know the package.
var ErrNotFound = errors.New("deps.dev does not know the package")

// ID names a package as system/name, such as npm/@acme/tides.
type ID string

// NewID returns the id of a package, if deps.dev has dependency graphs for its system.
func NewID(system, name string) (ID, bool) {
	system, name = strings.ToLower(system), strings.TrimSpace(name)
	if system == "pypi" {
		name = strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_.", r) }), "-")
	}
	ok := slices.Contains([]string{"npm", "pypi", "cargo", "maven"}, system) && strings.Trim(name, ".") != "" && len(name) <= 214 &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
	return ID(system + "/" + name), ok
}

// Name is the package's name within its system.
func (id ID) Name() string {
	_, name, _ := strings.Cut(string(id), "/")
	return name
}

// Package describes a package's default version.
type Package struct {
	Version    string `json:"version"`
	Deprecated bool   `json:"deprecated,omitempty"`
	// Source is the repository that the package names, such as github.com/acme/tides.
	Source string `json:"source,omitempty"`
	// Dependents is the highest count among the latest versions, and nil if there is no count.
	Dependents   *int `json:"dependents,omitempty"`
	Dependencies []ID `json:"dependencies,omitempty"`
}

// Client asks deps.dev. A rate limit gives a *fetch.ThrottledError.
type Client struct {
	Fetch fetch.Client
	API   string
}

type versionKey struct {
	System  string `json:"system"`
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Package looks a package up. Its dependents and direct dependencies are read only with graph.
func (c *Client) Package(ctx context.Context, id ID, graph bool) (Package, error) {
	versions, err := c.versions(ctx, id)
	if err != nil {
		return Package{}, err
	}
	var detail struct {
		Deprecated bool `json:"isDeprecated"`
		Projects   []struct {
			Key struct {
				ID string `json:"id"`
			} `json:"projectKey"`
			Relation string `json:"relationType"`
		} `json:"relatedProjects"`
	}
	if err := c.get(ctx, versionPath(id, versions[0]), &detail); err != nil {
		return Package{}, err
	}
	found := Package{Version: versions[0], Deprecated: detail.Deprecated}
	for _, project := range detail.Projects {
		if project.Relation == "SOURCE_REPO" && found.Source == "" && len(project.Key.ID) <= maxText {
			found.Source = project.Key.ID
		}
	}
	if !graph {
		return found, nil
	}
	if found.Dependencies, err = c.dependencies(ctx, id, versions[0]); err != nil {
		return Package{}, err
	}
	found.Dependents, err = c.dependents(ctx, id, versions)
	return found, err
}

// versions lists the default version and then the newest few others.
func (c *Client) versions(ctx context.Context, id ID) ([]string, error) {
	type version struct {
		Key       versionKey `json:"versionKey"`
		Published time.Time  `json:"publishedAt"`
		Default   bool       `json:"isDefault"`
	}
	var answer struct {
		Versions []version `json:"versions"`
	}
	if err := c.get(ctx, "/v3"+packagePath(id), &answer); err != nil {
		return nil, err
	}
	if len(answer.Versions) == 0 {
		return nil, ErrNotFound
	}
	slices.SortStableFunc(answer.Versions, func(a, b version) int { return b.Published.Compare(a.Published) })
	var names []string
	for _, v := range answer.Versions {
		switch {
		case len(v.Key.Version) > maxText:
			return nil, fmt.Errorf("deps.dev gave a version of over %d bytes", maxText)
		case v.Default:
			names = slices.Insert(names, 0, v.Key.Version)
		default:
			names = append(names, v.Key.Version)
		}
		names = names[:min(len(names), versionsCounted)]
	}
	return names, nil
}

func (c *Client) dependencies(ctx context.Context, id ID, version string) ([]ID, error) {
	var graph struct {
		Nodes []struct {
			Key      versionKey `json:"versionKey"`
			Relation string     `json:"relation"`
		} `json:"nodes"`
		Error string `json:"error"`
	}
	err := c.get(ctx, versionPath(id, version)+":dependencies", &graph)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	if graph.Error != "" {
		return nil, nil // a graph that did not resolve may be wrong
	}
	var direct []ID
	for _, node := range graph.Nodes {
		if id, ok := NewID(node.Key.System, node.Key.Name); ok && node.Relation == "DIRECT" {
			direct = append(direct, id)
		}
	}
	slices.Sort(direct)
	direct = slices.Compact(direct)
	return direct[:min(len(direct), mostDependencies)], nil
}

func (c *Client) dependents(ctx context.Context, id ID, versions []string) (*int, error) {
	var most *int
	for _, version := range versions {
		var answer struct {
			Count int `json:"dependentCount"`
		}
		switch err := c.get(ctx, versionPath(id, version)+":dependents", &answer); {
		case errors.Is(err, ErrNotFound):
		case err != nil:
			return nil, err
		case most == nil || answer.Count > *most:
			most = &answer.Count
		}
	}
	return most, nil
}

func (c *Client) get(ctx context.Context, path string, answer any) error {
	err := c.Fetch.GetJSON(ctx, strings.TrimRight(c.API, "/")+path, answer)
	if status, ok := errors.AsType[*fetch.StatusError](err); ok && status.Status == http.StatusNotFound {
		return ErrNotFound
	}
	return err
}

func packagePath(id ID) string {
	system, name, _ := strings.Cut(string(id), "/")
	return "/systems/" + system + "/packages/" + escape(name)
}

func versionPath(id ID, version string) string {
	return "/v3alpha" + packagePath(id) + "/versions/" + escape(version)
}

// escape also encodes the @ and : that url.PathEscape leaves.
func escape(segment string) string { return strings.ReplaceAll(url.QueryEscape(segment), "+", "%20") }
