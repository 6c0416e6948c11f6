package config

import (
	"path"
	"slices"
	"strings"
)

// Bridge is the one package whose entry is read as the remote server that it leads to.
const Bridge = "mcp-remote"

// seeThroughBridge gives a command that only starts mcp-remote its address and headers. The
// command stays, since it is still what the client runs.
func seeThroughBridge(e Entry) Entry {
	words := launchWords(e.Command)
	at, withEnv := 0, e
	for inEnv := false; at < len(words) && !startsBridge(words, at); at++ {
		if inEnv && strings.Contains(words[at], "=") {
			withEnv.Env = append(slices.Clip(withEnv.Env), e.setting(words[at]))
			continue
		}
		if inEnv = program(words[at]) == "env" || inEnv && words[at] == "--"; !inEnv && !launcher(words[at]) && !strings.HasPrefix(words[at], "-") && !isBridge(words[at]) {
			return e
		}
	}
	if at == len(words) {
		return e
	}
	d := e.File.Client.dialect()
	// The bridge expands ${V} in headers itself, whatever the client does.
	headerDialect := d
	headerDialect.braces = true

	var address, headersFile string
	var headers []Setting
	own := variablesOf(withEnv)
	for rest := words[at+1:]; len(rest) > 0; rest = rest[1:] {
		switch word := rest[0]; {
		case word == "--header" && len(rest) > 1:
			rest = rest[1:]
			if name, value, ok := strings.Cut(rest[0], ":"); ok {
				headers = append(headers, Setting{strings.TrimSpace(name), own.inline(headerDialect.parse(strings.TrimSpace(value)))})
			}
		case word == "--header-file" && len(rest) > 1:
			rest = rest[1:]
			headersFile = rest[0]
		case slices.Contains([]string{"--allow-http", "--debug", "--silent", "--enable-proxy", "--disable-resource-parameter"}, word):
		case strings.HasPrefix(word, "-"):
			// An option that we do not know may take the next word, so that is no address.
			if len(rest) > 1 && !strings.Contains(word, "=") && !strings.HasPrefix(rest[1], "-") {
				rest = rest[1:]
			}
		case address == "":
			address = word
		}
	}
	if address != "" {
		e.URL, e.Headers, e.HeadersFile = d.parse(address), headers, d.parse(headersFile)
	}
	return e
}

// setting reads a word of the command that is NAME=value.
func (e Entry) setting(word string) Setting {
	name, value, _ := strings.Cut(word, "=")
	return Setting{name, e.File.Client.dialect().parse(value)}
}

// launchWords also splits a command line that was written as one string.
func launchWords(command []Template) []string {
	var words []string
	for i, template := range command {
		word := template.String()
		line := len(command) == 1 || i > 0 && slices.Contains([]string{"-c", "-lc", "/c"}, strings.ToLower(command[i-1].String()))
		if line && !strings.ContainsAny(word, "\"'`;&|\n") {
			words = append(words, strings.Fields(word)...)
		} else {
			words = append(words, word)
		}
	}
	return words
}

func startsBridge(words []string, at int) bool {
	return isBridge(words[at]) && !strings.Contains(words[at], "=") && (at == 0 || words[at-1] != "-p" && words[at-1] != "--package")
}

func isBridge(word string) bool {
	name, _, _ := strings.Cut(program(word), "@")
	return name == Bridge && !strings.HasPrefix(word, "@")
}

func launcher(word string) bool {
	return strings.EqualFold(word, "/c") || slices.Contains(
		[]string{"npx", "bunx", "pnpx", "pnpm", "yarn", "npm", "bun", "dlx", "exec", "x", "cmd", "sh", "bash", "zsh", "wsl"}, program(word))
}

// program returns a command's name without its folder or Windows extension.
func program(word string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/")))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".cmd"), ".exe")
}

// maxUses keeps a long value that is named many times from filling the memory.
const maxUses = 4

// ownVariables holds the value of each of an entry's variables once for each use that is left.
type ownVariables map[string][]Template

func variablesOf(e Entry) ownVariables {
	own := ownVariables{}
	for _, setting := range slices.Backward(e.Env) {
		own[setting.Name] = slices.Repeat([]Template{setting.Value}, maxUses)
	}
	return own
}

// inline replaces references to the variables with their values.
func (own ownVariables) inline(t Template) Template {
	var result Template
	for _, p := range t {
		if uses := own[p.name]; p.kind == environment && len(uses) > 0 {
			result, own[p.name] = append(result, uses[0]...), uses[1:]
		} else {
			result = append(result, p)
		}
	}
	return result
}
