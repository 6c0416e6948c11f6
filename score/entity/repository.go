// Package entity decides what a listing may be credited with: which repository and package are
// its own, and whether its host has a domain of its own. It is pure.
package entity

import (
	"path"
	"strings"
)

// The ways in which a listing is joined to a repository.
const (
	Exact       = "exact"
	PrefixStrip = "prefix-strip"
	CaseFold    = "case-fold"
)

// Repository names a repository on GitHub, and a folder in it.
type Repository struct {
	Owner, Name string
	Subfolder   string
}

// FullName is owner/name as it was written.
func (r Repository) FullName() string { return r.Owner + "/" + r.Name }

// Key is the name under which the repository's records are kept.
func (r Repository) Key() string { return strings.ToLower(r.FullName()) }

// ParseRepository reads the address of a GitHub repository in any of the forms that git and
// package manifests use.
func ParseRepository(address string) (Repository, bool) {
	address = strings.TrimSpace(address)
	if end := strings.IndexAny(address, "?#"); end >= 0 {
		address = address[:end]
	}
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	address = strings.TrimPrefix(address, "git@")
	end := strings.IndexAny(address, "/:")
	if end < 0 {
		return Repository{}, false
	}
	if host := strings.TrimPrefix(strings.ToLower(address[:end]), "www."); host != "github.com" && host != "github" {
		return Repository{}, false
	}
	parts := strings.FieldsFunc(address[end+1:], func(r rune) bool { return r == '/' })
	if len(parts) < 2 {
		return Repository{}, false
	}
	repository := Repository{Owner: parts[0], Name: strings.TrimSuffix(parts[1], ".git")}
	if len(parts) > 4 && parts[2] == "tree" {
		repository.Subfolder = folder(strings.Join(parts[4:], "/"))
	}
	return repository, repository.valid()
}

func (r Repository) valid() bool {
	valid := func(name string) bool {
		return len(name) <= 100 && strings.Trim(name, ".") != "" &&
			strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
	}
	return valid(r.Owner) && valid(r.Name)
}

func folder(name string) string { return strings.Trim(path.Clean("/"+strings.TrimSpace(name)), "/") }

// Locate finds the repository to look up for a registry listing, and says how. A listing that
// declares a repository somewhere other than GitHub has none: its name is no better guide.
func Locate(ref, address, subfolder string) (repository Repository, method string, ok bool) {
	if strings.TrimSpace(address) != "" {
		repository, ok = ParseRepository(address)
		method = Exact
	} else if _, onGitHub := NamespaceOf(ref).githubAccount(); onGitHub {
		repository.Owner, repository.Name, _ = strings.Cut(ref[len("io.github."):], "/")
		method, ok = PrefixStrip, repository.valid()
	}
	if !ok {
		return Repository{}, "", false
	}
	if subfolder = folder(subfolder); subfolder != "" {
		repository.Subfolder = subfolder
	}
	return repository, method, true
}
