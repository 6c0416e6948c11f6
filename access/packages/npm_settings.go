package packages

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// npmSettings are the user's own, from npm's global file, the user's file and the environment.
type npmSettings struct {
	npmPlaces
	// values may be secrets.
	values map[string]string
	// digest covers all on this machine that a resolution depends on.
	digest string
}

// npmPlaces is what depends on how npm was installed, which only npm can say.
type npmPlaces struct {
	GlobalConfig, Prefix string
	// Registry is npm's default. It is not kept if the user names one, whose address may hold a token.
	Registry string
}

// npmSettings reads them once for a batch. npm is slow to start, so its places are kept in a note.
func (r *Resolved) npmSettings(ctx context.Context) (*npmSettings, error) {
	b := r.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.settings != nil {
		return b.settings, nil
	}
	own := npmVariables("npm_config_")
	home, _ := os.UserHomeDir()
	userFile := cmp.Or(own["userconfig"], "~/.npmrc")
	if rest, found := strings.CutPrefix(userFile, "~/"); found {
		userFile = filepath.Join(home, rest)
	}
	user := readNPMRC(userFile)
	// Among a range's versions, npm prefers one that is made for this Node.
	node, _ := runTool(ctx, r.work.dir, nil, "node", "--version")
	machine := []any{string(node), programStamp("npm"), programStamp("node"), home, os.Getenv("PREFIX"), os.Getenv("DESTDIR"), own, user}

	s, note := new(npmSettings), r.store.notePath(machine...)
	merge := func() {
		s.values = readNPMRC(s.GlobalConfig)
		maps.Copy(s.values, user)
		maps.Copy(s.values, own)
	}
	_ = readJSON(note, &s.npmPlaces)
	if merge(); s.GlobalConfig == "" || s.registry("") == "" {
		output, err := runTool(ctx, r.work.dir, nil, "npm", "config", "list", "--json", "--global", "--logs-max=0", "--no-update-notifier")
		if err == nil {
			err = json.Unmarshal(output, &s.npmPlaces)
		}
		if err != nil {
			return nil, npmFailure(err)
		}
		if merge(); s.values["registry"] != "" {
			s.Registry = ""
		}
		_ = writeJSON(note, s.npmPlaces) // it only saves time
	}
	s.digest, b.settings = sum([]any{machine, s.npmPlaces, s.values}), s
	return s, nil
}

// programStamp changes when a program on the PATH is replaced.
func programStamp(name string) []any {
	found, _ := exec.LookPath(name)
	found, _ = filepath.EvalSymlinks(found)
	if info, err := os.Stat(found); err == nil {
		return []any{found, info.Size(), info.ModTime().UnixNano()}
	}
	return nil
}

// npmVariables returns the settings in the variables that have a prefix, in any letter case.
func npmVariables(prefix string) map[string]string {
	settings := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if !strings.HasPrefix(strings.ToLower(name), prefix) || len(name) == len(prefix) || value == "" {
			continue
		}
		key := name[len(prefix):]
		if !strings.HasPrefix(key, "//") {
			key = strings.ToLower(key[:1] + strings.ReplaceAll(key[1:], "_", "-"))
		}
		settings[key] = expandVariables(value)
	}
	return settings
}

// readNPMRC gives an empty map for a file that is not there. A list's values are joined.
func readNPMRC(name string) map[string]string {
	settings := map[string]string{}
	for _, line := range fileLines(name) {
		key, value, _ := strings.Cut(line, "=")
		if key = expandVariables(iniText(key)); strings.HasSuffix(key, "[]") {
			settings[strings.TrimSuffix(key, "[]")] += iniText(value) + "\n"
		} else if key != "" {
			settings[key] = expandVariables(iniText(value))
		}
	}
	return settings
}

// iniText takes off the quotes, or else a comment.
func iniText(text string) string {
	if text = strings.TrimSpace(text); len(text) > 1 && strings.ContainsAny(text[:1], `"'`) && text[0] == text[len(text)-1] {
		return text[1 : len(text)-1]
	}
	return strings.TrimSpace(text[:strings.IndexAny(text+";", ";#")])
}

func expandVariables(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return regexp.MustCompile(`\$\{[^${}]+\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name, optional := strings.CutSuffix(reference[2:len(reference)-1], "?")
		if value, set := os.LookupEnv(name); set || optional {
			return value
		}
		return reference
	})
}

// registry returns where npm looks for a package or a scope, without a slash at the end.
// The setting scope lends its registry to every name that has none.
func (s *npmSettings) registry(name string) string {
	return strings.TrimRight(cmp.Or(s.scopeRegistry(name), s.values[scopeKey(s.values["scope"])], s.values["registry"], s.Registry), "/")
}

func (s *npmSettings) scopeRegistry(name string) string {
	scope, _, _ := strings.Cut(name, "/")
	return s.values[scope+":registry"]
}

// authorization returns the login that npm sends to an address: that of the longest prefix with one.
func (s *npmSettings) authorization(host, path string) string {
	for prefix := "//" + host + path; len(prefix) > len("//"); {
		value := func(key string) string { return s.values[prefix+":"+key] }
		switch {
		case value("_authToken") != "":
			return "Bearer " + value("_authToken")
		case value("_auth") != "":
			return "Basic " + value("_auth")
		case value("username") != "" && value("_password") != "":
			password, _ := base64.StdEncoding.DecodeString(value("_password"))
			return "Basic " + base64.StdEncoding.EncodeToString([]byte(value("username")+":"+string(password)))
		}
		prefix = prefix[:min(len(prefix)-1, strings.LastIndexByte(prefix, '/')+1)]
	}
	return ""
}

// repeatable reports whether Lookout can make npm's requests as npm does, and whether the same
// answers then give the same tree, which with min-release-age depends on the date.
func (s *npmSettings) repeatable() bool {
	for key, value := range s.values {
		own := slices.Contains([]string{"proxy", "https-proxy", "noproxy", "local-address", "ca", "cert", "key", "min-release-age"}, key) || strings.HasSuffix(key, ":certfile")
		if own && !slices.Contains([]string{"", "null", "false"}, value) {
			return false
		}
	}
	return true
}
