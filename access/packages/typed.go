package packages

import (
	"cmp"
	"strings"
)

// Typed reads text that can only mean a package: npm:NAME, @scope/name, or a command that runs one.
// The command's Err says if it names none that a registry has.
func Typed(text string) (Command, bool) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return Command{}, false
	}
	if first := words[0]; first[0] == '@' && strings.Contains(first, "/") {
		words[0] = NPM + ":" + first
	}
	if !IsSpec(words[0]) {
		// Its variables would be lost, and one of them may name another registry.
		command, ok := Recognise(words)
		return command, ok && command.Assigned == nil
	}
	spec, err := Parse(words[0])
	if err != nil {
		return Command{Err: failure(Unsupported, "%v", err)}, true
	}
	return Command{Spec: spec, Args: words[1:]}, true
}

// Readings returns the packages that a name without an ecosystem can mean.
func Readings(name string) (specs []Spec) {
	for _, ecosystem := range []string{NPM, PyPI, OCI} {
		if spec, ok := parseIn(ecosystem, name); ok {
			specs = append(specs, spec)
		}
	}
	return specs
}

// Normal gives the spellings of one spec the same form.
func (s Spec) Normal() Spec {
	if s.Version == "latest" || s.Version == "*" {
		s.Version = ""
	}
	if s.Ecosystem == OCI {
		host, rest, _ := strings.Cut(s.Name, "/")
		// Without its host, the rest must not read as another registry's.
		if owner, _, _ := strings.Cut(rest, "/"); (host == "docker.io" || host == "index.docker.io") && !strings.ContainsAny(owner, ".:") && owner != "localhost" {
			s.Name = cmp.Or(rest, s.Name)
		}
	}
	return s
}

// Whole names the package, and none of its releases or extras.
func (s Spec) Whole() Spec { return Spec{Ecosystem: s.Ecosystem, Name: s.Normal().Name} }

// Listed reads a catalogue's name for a package.
func Listed(ecosystem, identifier string) (Spec, bool) {
	spec, err := Parse(strings.ToLower(ecosystem) + ":" + identifier)
	return spec.Normal(), err == nil
}
