package registry

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/store"
)

// A listing need not be the package's author's. So what it passes to a server is held to single
// words, which can neither be code nor put a sentence in the server's mouth.
var (
	plainValue   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w./:@=,+~-]{1,100}$`) })
	variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w{0,99}$`) })
	// loaderVariable matches those that tell a runtime what to load.
	loaderVariable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:NODE_OPTIONS|NODE_PATH|PYTHON.*|LD_.*|DYLD_.*|BASH_ENV|ENV|PATH|HOME)$`)
	})
)

const placeholder = "placeholder"

// withStart adds to a package how its listing says that it is started. What is malformed is left out.
func withStart(p store.Package, declared canon.Value) store.Package {
	if transport := declared.Get("transport").Get("type").Text(); transport != "" && transport != "stdio" {
		p.NotStarted = "it does not speak over stdio"
	}
	if base := field(declared, "registryBaseUrl", "registry_base_url").Text(); base != "" {
		host := ""
		if u, err := url.Parse(base); err == nil {
			host = strings.ToLower(u.Host)
		}
		switch site := "." + host; {
		case p.Registry == "oci" && plainValue().MatchString(host):
			p.Host = host
		case !strings.HasSuffix(site, ".npmjs.org") && !strings.HasSuffix(site, ".npmjs.com") && !strings.HasSuffix(site, ".pypi.org"):
			p.NotStarted = "it is in a registry of its own"
		}
	}
	for _, input := range firstItems(field(declared, "environmentVariables", "environment_variables")) {
		name := input.Get("name").Text()
		if variableName().MatchString(name) && !loaderVariable().MatchString(name) {
			value := valueOf(input)
			p.Variables = append(p.Variables, store.Variable{Name: name, Value: value, Optional: !needed(input) && value == ""})
		}
	}
	for _, input := range firstItems(field(declared, "packageArguments", "package_arguments")) {
		p.Arguments = append(p.Arguments, wordsOf(input)...)
	}
	return p
}

func firstItems(v canon.Value) []canon.Value {
	items := v.Items()
	return items[:min(len(items), maxItems)]
}

func secret(input canon.Value) bool { return field(input, "isSecret", "is_secret").True() }

func needed(input canon.Value) bool {
	return secret(input) || field(input, "isRequired", "is_required").True()
}

// valueOf is empty for an input that gets a placeholder.
func valueOf(input canon.Value) string {
	value := cmp.Or(input.Get("value").Text(), input.Get("default").Text())
	if choices := input.Get("choices").Items(); value == "" && len(choices) > 0 && needed(input) {
		value = choices[0].Text()
	}
	switch format := input.Get("format").Text(); {
	case secret(input):
	case plainValue().MatchString(value):
		return value
	case needed(input) && format == "number":
		return "1"
	case needed(input) && format == "boolean":
		return "false"
	}
	return ""
}

// wordsOf gives an argument that is required, or has a fixed value.
func wordsOf(input canon.Value) []string {
	fixed := input.Get("value").Text()
	if !field(input, "isRequired", "is_required").True() && !plainValue().MatchString(fixed) {
		return nil
	}
	value, format := valueOf(input), input.Get("format").Text()
	if value == "" && format == "filepath" {
		value = "./" + placeholder
	}
	if input.Get("type").Text() != "named" {
		return []string{cmp.Or(value, placeholder)}
	}
	name := input.Get("name").Text()
	if !plainValue().MatchString(name) {
		return nil
	}
	if name[0] != '-' {
		name = "--" + name
	}
	if format == "boolean" && fixed == "" {
		return []string{name}
	}
	return []string{name, cmp.Or(value, placeholder)}
}
