// Package packages gets at servers that are published as packages: it recognises them in launch
// commands, has npm and uv resolve and install them without running any of their code, reads images,
// keeps all that in a cache by digest, and starts them in the sandbox.
package packages

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/mcplookout/lookout/internal/text"
)

// The ecosystems, which are also the prefixes of a package's name.
const (
	NPM  = "npm"
	PyPI = "pypi"
	OCI  = "oci"
)

const maxSpec = 512

// Spec asks for a package.
type Spec struct {
	Ecosystem, Name string
	// Version is a version, a range, a tag or an image's digest; "" asks for the latest.
	Version string
	// Extras are a Python package's, as in "cli,http".
	Extras string
}

type patterns struct {
	npmName, npmRange, npmVersion, npmPath, npmDigest   *regexp.Regexp
	requirement, pypiVersion, marker, python, separator *regexp.Regexp
	sha256, word                                        *regexp.Regexp
}

var pattern = sync.OnceValue(func() patterns {
	const npmName = `(?:@[A-Za-z0-9~][\w.~-]*/[\w~-]|[A-Za-z0-9~])[\w.~-]*`
	return patterns{
		npmName:     regexp.MustCompile(`^` + npmName + `$`),
		npmRange:    regexp.MustCompile(`^(?:[\w^~<>=* ][\w^~<>=*|.+ -]*)?$`),
		npmVersion:  regexp.MustCompile(`^\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`),
		npmPath:     regexp.MustCompile(`^` + npmName + `(?:/node_modules/` + npmName + `)*$`),
		npmDigest:   regexp.MustCompile(`^sha(?:1|256|384|512)-[A-Za-z0-9+/]+=*$`),
		requirement: regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)(?:\[([\w., -]+)\])? *(?:@([\w.!+]+)|([<>=!~][\w<>=!~.,*+ ]+))?$`),
		pypiVersion: regexp.MustCompile(`^\d[\w.!+]*$`),
		marker:      regexp.MustCompile(`^[\w .'"()<>=!~*+-]*$`),
		python:      regexp.MustCompile(`^3\.\d{1,2}`),
		separator:   regexp.MustCompile(`[-_.]+`),
		sha256:      regexp.MustCompile(`^sha256:[0-9a-f]{64}$`),
		word:        regexp.MustCompile(`^\w[\w.+-]*$`),
	}
})

// IsSpec reports whether a word is meant as a package, by its prefix.
func IsSpec(word string) bool {
	prefix, _, found := strings.Cut(word, ":")
	return found && (prefix == NPM || prefix == PyPI || prefix == OCI)
}

// Parse reads npm:NAME[@VERSION], pypi:NAME[@VERSION] or oci:IMAGE.
func Parse(word string) (Spec, error) {
	if !IsSpec(word) {
		return Spec{}, fmt.Errorf("a package is written as npm:NAME, pypi:NAME or oci:IMAGE, not as %q", text.Line(word, 80))
	}
	ecosystem, rest, _ := strings.Cut(word, ":")
	if spec, ok := parseIn(ecosystem, rest); ok {
		return spec, nil
	}
	// The word is not quoted, since a URL in its place may hold a password.
	return Spec{}, fmt.Errorf("that is not the name of a package in a registry; write it as %s", map[string]string{
		NPM: "npm:NAME or npm:@scope/name@1.2.3", PyPI: "pypi:NAME or pypi:NAME@1.2.3", OCI: "oci:IMAGE, oci:IMAGE:TAG or oci:IMAGE@sha256:DIGEST",
	}[ecosystem])
}

func parseIn(ecosystem, word string) (Spec, bool) {
	spec := Spec{Ecosystem: ecosystem, Name: word}
	if word == "" || len(word) > maxSpec {
		return spec, false
	}
	switch ecosystem {
	case NPM:
		if at := strings.IndexByte(word[1:], '@'); at >= 0 {
			spec.Name, spec.Version = word[:at+1], word[at+2:]
		}
		return spec, pattern().npmName.MatchString(spec.Name) && isRegistryRange(spec.Version) && !isArchive(spec.Name)
	case PyPI:
		parts := pattern().requirement.FindStringSubmatch(word)
		if parts == nil || isArchive(parts[1]) {
			return spec, false
		}
		spec.Name, spec.Extras, spec.Version = normalPyPIName(parts[1]), parts[2], parts[3]+parts[4]
		if exact := strings.TrimSpace(strings.TrimPrefix(spec.Version, "==")); pattern().pypiVersion.MatchString(exact) {
			spec.Version = exact
		}
		return spec, parts[3] == "" || parts[3] == "latest" || spec.Exact()
	}
	if _, err := name.ParseReference(word); err != nil || word[0] == '-' {
		return spec, false
	}
	repository, digest, _ := strings.Cut(word, "@")
	spec.Name = repository
	if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
		spec.Name, spec.Version = repository[:colon], repository[colon+1:]
	}
	if digest != "" {
		spec.Version = strings.TrimPrefix(spec.Version+"@"+digest, "@")
	}
	return spec, true
}

func isRegistryRange(version string) bool {
	return pattern().npmRange.MatchString(version) && !isArchive(version)
}

// isArchive reports a word that npm or uv takes for a local file.
func isArchive(word string) bool {
	word = strings.ToLower(strings.TrimSpace(word))
	for _, suffix := range []string{".tgz", ".tar", ".tar.gz", ".whl", ".zip"} {
		if strings.HasSuffix(word, suffix) {
			return true
		}
	}
	return false
}

func normalPyPIName(name string) string {
	return strings.ToLower(pattern().separator.ReplaceAllString(name, "-"))
}

// Exact reports whether the spec can only mean one release. An image's tag can move, so it needs a digest.
func (s Spec) Exact() bool {
	switch s.Ecosystem {
	case NPM:
		return pattern().npmVersion.MatchString(s.Version)
	case PyPI:
		return pattern().pypiVersion.MatchString(s.Version)
	}
	return strings.Contains(s.Version, "sha256:")
}

// takesAny reports whether npx may be content with a copy of any version. A tag has it ask the registry.
func (s Spec) takesAny() bool {
	return s.Version == "" || !s.Exact() && strings.ContainsAny(s.Version[:1], "^~<>=*0123456789")
}

// String gives what Parse reads.
func (s Spec) String() string { return s.Ecosystem + ":" + s.written() }

// written is the spec as its ecosystem's runner takes it.
func (s Spec) written() string {
	word := s.Name
	if s.Extras != "" {
		word += "[" + s.Extras + "]"
	}
	switch {
	case s.Version == "":
		return word
	case s.Ecosystem == OCI && !strings.HasPrefix(s.Version, "sha256:"):
		return word + ":" + s.Version
	case s.Ecosystem == PyPI && !s.Exact() && s.Version != "latest":
		return word + s.Version
	}
	return word + "@" + s.Version
}

// requirement is a Python package's spec as pip writes it.
func (s Spec) requirement() string {
	return strings.Replace(strings.TrimSuffix(s.written(), "@latest"), "@", "==", 1)
}
