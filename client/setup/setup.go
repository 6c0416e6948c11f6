// Package setup adds Lookout's server entry and its preflight instruction to a client's files.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
)

// Clients lists what can be set up.
func Clients() []string {
	return []string{"claude-code", "cursor", "vscode", "codex", gemini, "opencode", "agents-md"}
}

// gemini is what people call Gemini CLI. Its name in package config is taken too.
const gemini = "gemini"

func clientOf(client string) config.Client {
	if client == gemini {
		return config.Gemini
	}
	return config.Client(client)
}

// openCodeConfig prefers the file that is there.
func openCodeConfig(dir string) string {
	path := filepath.Join(dir, "opencode.json")
	if _, err := os.Stat(path + "c"); err == nil {
		return path + "c"
	}
	return path
}

// Options say where Lookout is and whose files are changed.
type Options struct {
	Places config.Places
	// URL is Lookout's MCP endpoint. Without it and Stdio, an existing entry stays, and a new one gets DefaultURL.
	URL string
	// Stdio makes the client launch `lookout serve --stdio`.
	Stdio bool
	// TokenEnv names the variable from which the client takes a token for Lookout.
	TokenEnv string
	// User changes the user's files instead of the project's.
	User bool
	// DryRun writes nothing.
	DryRun bool
}

func (o Options) address() string {
	if o.Stdio {
		return ""
	}
	return cmp.Or(o.URL, DefaultURL)
}

// Result is what was done, or what a dry run would do.
type Result struct {
	Client string   `json:"client"`
	DryRun bool     `json:"dry_run"`
	Files  []Edit   `json:"files"`
	Notes  []string `json:"notes"`
}

// layout is where a client keeps its servers and its instructions. Either path may be empty.
type layout struct {
	config, instruction, header, note string
}

func layoutOf(client string, o Options) (layout, error) {
	if o.User {
		return userLayout(client, o.Places)
	}
	in := func(path string) string { return filepath.Join(o.Places.Project, path) }
	switch client {
	case "claude-code":
		return layout{in(".mcp.json"), in(".claude/skills/" + instructionName + "/SKILL.md"), skillHeader,
			"Claude Code asks once whether to use a project's servers."}, nil
	case "cursor":
		return layout{in(".cursor/mcp.json"), in(".cursor/rules/" + instructionName + ".mdc"), ruleHeader, ""}, nil
	case "vscode":
		return layout{in(".vscode/mcp.json"), in(".github/copilot-instructions.md"), "", ""}, nil
	case "codex":
		return layout{in(".codex/config.toml"), in("AGENTS.md"), "", "Codex reads a project's config only if the project is trusted."}, nil
	case gemini, string(config.Gemini):
		return layout{in(".gemini/settings.json"), in("GEMINI.md"), "", "Gemini CLI reads a project's settings only if its folder is trusted."}, nil
	case "opencode":
		return layout{config: openCodeConfig(o.Places.Project), instruction: in("AGENTS.md")}, nil
	case "agents-md":
		return layout{instruction: in("AGENTS.md"),
			note: "AGENTS.md holds no server entry: add " + cmp.Or(o.address(), "`lookout serve --stdio`") + " to your agent's MCP servers."}, nil
	}
	return layout{}, fmt.Errorf("cannot set up %q; choose one of %s", client, strings.Join(Clients(), ", "))
}

func userLayout(client string, p config.Places) (layout, error) {
	if p.Home == "" {
		return layout{}, errors.New("there is no home folder; set HOME, or leave out --user")
	}
	const perProject = "The instruction is kept in each project: run `lookout setup agents-md` there."
	switch client {
	case "claude-code":
		return layout{p.ClaudeConfig(), filepath.Join(p.ClaudeHome(), "skills", instructionName, "SKILL.md"), skillHeader, ""}, nil
	case "cursor":
		return layout{config: filepath.Join(p.Home, ".cursor", "mcp.json"), note: perProject}, nil
	case "vscode":
		return layout{config: filepath.Join(p.AppData(), "Code", "User", "mcp.json"), note: perProject}, nil
	case "codex":
		return layout{config: filepath.Join(p.CodexHome(), "config.toml"), instruction: filepath.Join(p.CodexHome(), "AGENTS.md")}, nil
	case gemini, string(config.Gemini):
		dir := filepath.Join(cmp.Or(p.Getenv("GEMINI_CLI_HOME"), p.Home), ".gemini")
		return layout{config: filepath.Join(dir, "settings.json"), instruction: filepath.Join(dir, "GEMINI.md")}, nil
	case "opencode":
		dir := filepath.Join(cmp.Or(p.Getenv("XDG_CONFIG_HOME"), filepath.Join(p.Home, ".config")), "opencode")
		return layout{config: openCodeConfig(dir), instruction: filepath.Join(dir, "AGENTS.md")}, nil
	}
	return layout{}, fmt.Errorf("cannot set up %q for the user; choose one of claude-code, cursor, vscode, codex, gemini, opencode", client)
}

// ConfigPath returns the config that Run would edit, or "" if there is none.
func ConfigPath(client string, o Options) string {
	l, _ := layoutOf(client, o) // Run gives the error.
	return l.config
}

// Run sets a client up. No file is written unless all of them can be edited.
func Run(client string, o Options) (Result, error) {
	l, err := layoutOf(client, o)
	if err != nil {
		return Result{}, err
	}
	if o.URL, err = mcpURL(o); err != nil {
		return Result{}, err
	}
	if err := checkTokenVariable(o); err != nil {
		return Result{}, err
	}
	result := Result{Client: client, DryRun: o.DryRun, Notes: []string{}}
	if l.config != "" {
		file := config.File{Path: l.config, Name: o.Places.Name(l.config), Client: clientOf(client)}
		edit, err := plan(l.config, "server entry", o, withToken(file, o, withEntry(file, o)))
		if err != nil {
			return Result{}, err
		}
		result.Files = append(result.Files, edit)
		if edit.Action != Unchanged && o.address() == DefaultURL {
			result.Notes = append(result.Notes, "The entry expects `lookout serve` on this machine. --url names another observatory, and --stdio needs no daemon.")
		}
	}
	if l.instruction != "" {
		edit, err := plan(l.instruction, "instruction", o, withInstruction(l.header))
		if err != nil {
			return Result{}, err
		}
		result.Files = append(result.Files, edit)
	}
	if clientOf(client) == config.ClaudeCode {
		edit, err := plan(hookSettings(o), "hook", o, withHook)
		if err != nil {
			return Result{}, err
		}
		result.Files = append(result.Files, edit)
	}
	if o.TokenEnv != "" {
		result.Notes = append(result.Notes, "Start the agent with "+o.TokenEnv+" set to a token from `lookout token create NAME`.")
	}
	if l.note != "" {
		result.Notes = append(result.Notes, l.note)
	}
	for _, edit := range result.Files {
		if o.DryRun || edit.Action == Unchanged {
			continue
		}
		if err := edit.write(); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

// mcpURL also takes an observatory's bare address.
func mcpURL(o Options) (string, error) {
	if o.URL == "" {
		return "", nil
	}
	u, err := netguard.ParseURL(o.URL)
	switch {
	case o.Stdio:
		return "", errors.New("give --url or --stdio, not both")
	case err != nil:
		return "", fmt.Errorf("--url: %w", err)
	case redact.HasCredential(u):
		return "", errors.New("--url: the URL carries a credential, which does not belong in a config")
	case u.Path == "/":
		u.Path = "/mcp"
	}
	return u.String(), nil
}
