package track

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/internal/redact"
)

var (
	optionName = regexp.MustCompile(`^(-[A-Za-z]|--[A-Za-z][A-Za-z_-]*)$`)
	urlScheme  = regexp.MustCompile(`^[a-z+]+://`)
	fullPath   = regexp.MustCompile(`^(/|~/|[A-Za-z]:[\\/])`)
)

// StartOfEntry returns what the package of a client config's entry is started with. A config holds its
// owner's keys and folders, and a server may show what it is given. So each variable gets a placeholder,
// as does each argument that may be private; replaced counts those.
func StartOfEntry(command packages.Command, variables []string) (start *Start, replaced int, err error) {
	if !usualProgram(command) {
		return nil, 0, errOtherProgram
	}
	if command.Spec.Ecosystem == packages.OCI { // a container gets only what the command passes on
		variables = command.Env
	} else {
		variables = slices.Concat(variables, command.Assigned)
	}
	start = new(Start)
	for _, variable := range variables {
		if name, _, _ := strings.Cut(variable, "="); variableName.MatchString(name) && !slices.Contains(start.Env, name) {
			start.Env = append(start.Env, name)
		}
	}
	option := ""
	for _, word := range command.Args {
		public := word
		switch name, value, assigned := strings.Cut(word, "="); {
		case word == "--":
		case optionName.MatchString(word):
			start.Args, option = append(start.Args, word), word
			continue
		case assigned && (optionName.MatchString(name) || variableName.MatchString(name) && !mayBeSecret(strings.ToLower(name))):
			public = name + "=" + publicValue(name, value)
		default:
			public = publicValue(option, word)
		}
		if start.Args, option = append(start.Args, public), ""; public != word {
			replaced++
		}
	}
	return start, replaced, nil
}

// publicValue keeps a plain word, unless the option before it says that it is a secret.
func publicValue(option, value string) string {
	switch {
	case value == sandbox.Project || value == sandbox.Home || strings.HasSuffix(value, "://placeholder.invalid/placeholder") && !mayBeSecret(value):
		return value
	case urlScheme.MatchString(value):
		return urlScheme.FindString(value) + "placeholder.invalid/placeholder"
	case fullPath.MatchString(value):
		return path.Join(sandbox.Home, "placeholder")
	case redact.SecretHeader(option) || option == "-p" || mayBeSecret(value):
		return "placeholder"
	}
	return value
}
