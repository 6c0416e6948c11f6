package setup

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/jsonc"
)

const (
	program = "lookout"
	// httpURL is Gemini CLI's older key, which stands for a transport too.
	httpURL = "httpUrl"
)

var errShape = errors.New("it is written in a form that setup cannot edit")

// wrapper puts one entry behind the guard, or takes it out, by changing as few bytes as it can.
type wrapper struct {
	text   string
	client config.Client
	entry  *field
	splices
}

// fieldsOf is for a config that has been parsed before.
func fieldsOf(text string, client config.Client) *field {
	if client == config.Codex {
		return tomlFields(text)
	}
	root, _ := jsonc.Parse([]byte(text))
	return jsonFields(root)
}

func (w *wrapper) source(at span) string { return w.text[at.start:at.end] }

func (w *wrapper) key(name string) string {
	if w.client == config.Codex && regexp.MustCompile(`^[\w-]+$`).MatchString(name) {
		return name
	}
	return quote(name)
}

// keys returns the client's names for an entry's headers and variables, and its type for a command.
func (w *wrapper) keys() (headers, env, local string) {
	switch w.client {
	case config.Codex:
		return "http_headers", "env", ""
	case config.OpenCode:
		return "headers", "environment", "local"
	default:
		return "headers", "env", "stdio"
	}
}

// gap returns what parts f from the field or item after it, laid out as f is.
func (w *wrapper) gap(at int, comma bool) string {
	line := w.text[strings.LastIndexByte(w.text[:at], '\n')+1 : at]
	if strings.TrimSpace(line) != "" {
		return ", "
	} else if comma {
		return "," + inLineEndsOf(w.text, "\n") + line
	}
	return inLineEndsOf(w.text, "\n") + line
}

// launch returns the value that starts the guard with these words, to stand in place of f's, with any field that follows.
func (w *wrapper) launch(f *field, words []string) string {
	if w.client == config.OpenCode {
		return "[" + quote(program) + ", " + strings.Join(words, ", ") + "]"
	}
	return quote(program) + w.gap(f.key.start, w.client != config.Codex) + w.key("args") + w.text[f.key.end:f.value.start] + "[" + strings.Join(words, ", ") + "]"
}

// wrapCommand is given the guard's first words, quoted.
func (w *wrapper) wrapCommand(words []string) error {
	command, args := w.entry.get("command"), w.entry.get("args")
	switch words = append(words, quote("--")); {
	case command == nil, (w.client == config.OpenCode) != (len(command.children) > 0):
		return errShape
	case w.client == config.OpenCode:
		w.prepend(command, append([]string{quote(program)}, words...))
	case args == nil:
		w.put(command.value, w.launch(command, append(words, w.source(command.value))))
	case w.text[args.value.start] != '[':
		return errShape
	default:
		w.put(command.value, quote(program))
		w.prepend(args, append(words, w.source(command.value)))
	}
	return nil
}

func (w *wrapper) prepend(array *field, words []string) {
	if len(array.children) == 0 {
		w.put(span{array.value.start + 1, array.value.start + 1}, strings.Join(words, ", "))
		return
	}
	at := array.children[0].value.start
	w.put(span{at, at}, strings.Join(words, w.gap(at, true))+w.gap(at, true))
}

func (w *wrapper) unwrapCommand(guard *config.Guard) error {
	command, args := w.entry.get("command"), w.entry.get("args")
	if w.client == config.OpenCode {
		args = command
	}
	// Where args is a field of its own, the server's program has this index in it plus one.
	if command == nil || args == nil || len(args.children) < guard.Words {
		return errShape
	}
	if args != command {
		w.put(command.value, w.source(args.children[guard.Words-1].value))
	}
	if len(args.children) == guard.Words {
		w.remove(args)
	} else {
		w.put(span{args.children[0].value.start, args.children[guard.Words].value.start}, "")
	}
	return nil
}

// remove takes out a field together with what parts it from the one before, or else the one after.
func (w *wrapper) remove(f *field) {
	before := strings.TrimSuffix(strings.TrimRight(w.text[:f.key.start], " \t\r\n"), ",")
	end := f.value.end
	if strings.HasSuffix(before, "{") {
		before, end = w.text[:f.key.start], len(w.text)-len(strings.TrimLeft(w.text[end:], ", \t\r\n"))
	}
	w.put(span{len(before), end}, "")
}

func (w *wrapper) wrapURL(words []string) error {
	headersKey, envKey, local := w.keys()
	address := w.entry.first(httpURL, "url")
	if address == nil || w.entry.first("command", "args", envKey, "env_vars") != nil {
		return errShape
	}
	if w.entry.get("env_http_headers") != nil {
		return errors.New("its env_http_headers must be moved by hand, to env_vars and --header-env")
	}
	// These clients refuse a command's entry with such keys.
	if key := w.entry.first("oauth", "scopes", "oauth_resource"); key != nil && (w.client == config.Codex || w.client == config.OpenCode) {
		return errors.New("its key " + key.name + " cannot stand beside a command; remove it, and lock the entry again")
	}
	words = append(words, quote("--url"), w.source(address.value))
	if kind := w.entry.get("type"); kind != nil && local != "" {
		words = append(words, quote("--transport"), w.source(kind.value))
		w.put(kind.value, quote(local))
	} else if address.name == httpURL {
		words = append(words, quote("--transport"), quote(httpURL))
	}
	if headers := w.entry.get(headersKey); headers != nil {
		w.put(headers.key, w.key(envKey))
		for _, header := range headers.children {
			variable := "MCP_HEADER_" + regexp.MustCompile(`\W`).ReplaceAllString(strings.ToUpper(header.name), "_")
			words = append(words, quote("--header-env"), quote(header.name+"="+variable))
			w.put(header.key, w.key(variable))
		}
	}
	if bearer := w.entry.get("bearer_token_env_var"); bearer != nil {
		words = append(words, quote("--bearer-env"), w.source(bearer.value))
		w.put(bearer.key, w.key("env_vars"))
		w.put(bearer.value, "["+w.source(bearer.value)+"]")
	}
	w.put(address.key, w.key("command"))
	w.put(address.value, w.launch(address, words))
	return nil
}

func (w *wrapper) unwrapURL(guard *config.Guard) error {
	headersKey, envKey, _ := w.keys()
	command, args := w.entry.get("command"), w.entry.get("args")
	if w.client == config.OpenCode {
		args = command
	}
	if command == nil || args == nil {
		return errShape
	}
	at := slices.IndexFunc(args.children, func(word *field) bool { return word.text == "--url" })
	if at < 0 || at+1 == len(args.children) {
		return errShape
	}
	if guard.Transport == httpURL {
		w.put(command.key, w.key(httpURL))
	} else {
		w.put(command.key, w.key("url"))
	}
	if w.put(command.value, w.source(args.children[at+1].value)); args != command {
		w.remove(args)
	}
	if kind := w.entry.get("type"); kind != nil {
		usual := map[bool]string{true: "remote", false: "http"}[w.client == config.OpenCode]
		w.put(kind.value, quote(cmp.Or(guard.Transport, usual)))
	}
	if env := w.entry.get(envKey); env != nil {
		w.put(env.key, w.key(headersKey))
		for _, variable := range env.children {
			w.put(variable.key, w.key(cmp.Or(guard.Headers[variable.name], variable.name)))
		}
	}
	// Any other variable, such as a proxy's, was for the guard, and Codex refuses the key beside a URL.
	if passed := w.entry.get("env_vars"); passed != nil {
		if at := slices.IndexFunc(passed.children, func(name *field) bool { return name.text == guard.Bearer }); at < 0 {
			w.remove(passed)
		} else {
			w.put(passed.key, w.key("bearer_token_env_var"))
			w.put(passed.value, w.source(passed.children[at].value))
		}
	}
	return nil
}
