package setup

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/jsonc"
	"github.com/mcplookout/lookout/internal/netguard"
)

const (
	// ServerName is the name of Lookout's entry.
	ServerName = "lookout"
	// DefaultURL is where `lookout serve` answers when it is given no flags.
	DefaultURL = config.LookoutURL
)

// quote writes a string that JSON and TOML read alike.
func quote(text string) string { return string(hujson.String(text)) }

func serverMap(client config.Client) string {
	switch client {
	case config.VSCode:
		return "servers"
	case config.Zed:
		return "context_servers"
	case config.OpenCode:
		return "mcp"
	default:
		return "mcpServers"
	}
}

// jsonEntry returns Lookout's entry. An empty url stands for `lookout serve --stdio`.
func jsonEntry(client config.Client, url string) string {
	if url == "" && client == config.OpenCode {
		return `{"type":"local","command":["lookout","serve","--stdio"]}`
	} else if url == "" {
		return `{"type":"stdio","command":"lookout","args":["serve","--stdio"]}`
	}
	forms := map[config.Client]string{
		config.ClaudeDesktop: `{"command":"npx","args":["-y","mcp-remote",%s]}`,
		config.Cursor:        `{"url":%s}`,
		config.Zed:           `{"url":%s}`,
		config.Windsurf:      `{"serverUrl":%s}`,
		config.Cline:         `{"type":"streamableHttp","url":%s}`,
		config.OpenCode:      `{"type":"remote","url":%s}`,
	}
	if strings.HasPrefix(url, "http://") {
		forms[config.ClaudeDesktop] = `{"command":"npx","args":["-y","mcp-remote",%s,"--allow-http"]}`
	}
	form, ok := forms[client]
	if !ok {
		form = `{"type":"http","url":%s}`
	}
	return fmt.Sprintf(form, quote(url))
}

func tomlEntry(url string) string {
	if url == "" {
		return "[mcp_servers.lookout]\ncommand = \"lookout\"\nargs = [\"serve\", \"--stdio\"]\n"
	}
	return "[mcp_servers.lookout]\nurl = " + quote(url) + "\n"
}

// withEntry returns the edit that adds Lookout to a config. An entry that is already there is
// changed only when the options name another address.
func withEntry(file config.File, o Options) func(text string) (string, error) {
	// The user's file also holds single projects' entries, which are not the one to add or change.
	places := o.Places
	places.Project = ""
	// find returns Lookout's entry, and the names and addresses of the others.
	find := func(text string) (own *config.Entry, others []string, err error) {
		entries, err := places.Parse(file, []byte(text))
		for _, e := range entries {
			if e.Name != ServerName {
				others = append(others, e.Name, e.URL.String())
			} else if e.Remote() || e.Command != nil {
				own = &e
			}
		}
		return own, others, err
	}
	return func(text string) (string, error) {
		present, others, err := find(text)
		url := o.address()
		if err != nil || present != nil && (o.URL == "" && !o.Stdio || present.URL.String() == url) {
			return text, err
		}
		onlyAddress := present != nil && present.Command == nil && url != ""
		if onlyAddress && sendsCredentials(present) && originOf(present.URL.String()) != originOf(url) {
			return "", fmt.Errorf("the entry on line %d has headers or sign-in settings, which would go to %s; remove them, or change the address by hand", present.Line, originOf(url))
		}
		var edited string
		entry := jsonEntry(file.Client, url)
		switch path := []string{serverMap(file.Client), ServerName}; {
		case file.Client == config.Codex:
			edited = setTOML(text, present, url)
		case onlyAddress:
			edited, err = setJSON(text, append(path, "url"), quote(url))
		default:
			edited, err = setJSON(text, path, entry)
		}
		if err != nil {
			return "", err
		}
		if written, kept, _ := find(edited); written == nil || written.URL.String() != url || !slices.Equal(kept, others) {
			if file.Client == config.Codex {
				entry = strings.TrimSpace(tomlEntry(url))
			}
			return "", errors.New("it cannot be edited safely; give it this entry by hand:\n" + entry)
		}
		return edited, nil
	}
}

func sendsCredentials(e *config.Entry) bool {
	return len(e.Headers) > 0 || e.HeadersHelper != "" || e.SignIn
}

func setJSON(text string, path []string, value string) (string, error) {
	edited, err := jsonc.Set([]byte(text), path, []byte(value))
	return string(edited), err
}

func setTOML(text string, present *config.Entry, url string) string {
	switch {
	case present == nil:
		return appendBlock(text, inLineEndsOf(text, tomlEntry(url)))
	case present.Command == nil && url != "":
		return replaceFromLine(text, present.Line, present.URL.String(), url)
	}
	return replaceOwnKeys(text, present.Line, url)
}

// originOf is empty for an address that cannot be read, such as one with a variable for its host.
func originOf(address string) string {
	u, err := netguard.ParseURL(address)
	if err != nil {
		return ""
	}
	return netguard.Origin(u)
}

// replaceOwnKeys turns the table whose header is on that line into the other kind of entry. It leaves
// alone one with keys that setup does not write, which may not suit that kind.
func replaceOwnKeys(text string, header int, url string) string {
	lines := strings.SplitAfter(text, "\n")
	if header > len(lines) || strings.Contains(text, "mcp_servers.lookout.") {
		return text
	}
	_, keys, _ := strings.Cut(tomlEntry(url), "\n")
	edited, rest := strings.Join(lines[:header], "")+inLineEndsOf(text, keys), lines[header:]
	for ; len(rest) > 0 && !strings.HasPrefix(strings.TrimSpace(rest[0]), "["); rest = rest[1:] {
		switch key, _, _ := strings.Cut(strings.TrimSpace(rest[0]), "="); {
		case key == "" || key[0] == '#':
			edited += rest[0]
		case !slices.Contains([]string{"url", "command", "args"}, strings.TrimSpace(key)):
			return text
		}
	}
	return edited + strings.Join(rest, "")
}

// replaceFromLine replaces the first old that is on or below a line and not in a comment line.
func replaceFromLine(text string, first int, old, replacement string) string {
	lines := strings.SplitAfter(text, "\n")
	for i := first - 1; i < len(lines); i++ {
		if strings.Contains(lines[i], old) && !strings.HasPrefix(strings.TrimSpace(lines[i]), "#") {
			lines[i] = strings.Replace(lines[i], old, replacement, 1)
			break
		}
	}
	return strings.Join(lines, "")
}
