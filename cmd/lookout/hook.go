package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
)

const maxHookEvent = 128 << 20

func newHookCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "hook claude-code",
		Short: "Make Claude Code ask before it calls a server that differs from the lock",
		Long: `Reads a PreToolUse event of Claude Code on standard input. If the tool belongs to one of the project's
servers whose entry is not in lookout.lock or differs from it, Claude Code is told to ask the person.
Otherwise, and where there is no lock, it prints nothing. It makes no request.

The plugin and 'lookout setup claude-code' install it.`,
		Example:   `  echo '{"hook_event_name": "PreToolUse", "tool_name": "mcp__notes__search"}' | lookout hook claude-code`,
		Args:      takes(1, 1),
		ValidArgs: []string{string(config.ClaudeCode)},
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] != string(config.ClaudeCode) {
				return fmt.Errorf("there is no hook for %q; the only one is claude-code", args[0])
			}
			return a.claudeCodeHook()
		},
	}
}

func (a *app) claudeCodeHook() error {
	var event struct {
		Name string `json:"hook_event_name"`
		Tool string `json:"tool_name"`
		Dir  string `json:"cwd"`
	}
	if json.NewDecoder(io.LimitReader(a.stdin, maxHookEvent)).Decode(&event) != nil {
		return errors.New("standard input is not a hook's event: a JSON object of at most 128 MiB")
	}
	if event.Name != "PreToolUse" || !strings.HasPrefix(event.Tool, "mcp__") {
		return nil
	}
	// The event's folder follows the agent's shell, and the servers are those of where it started.
	places, err := config.Here(cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), event.Dir))
	if err != nil {
		return err
	}
	// Claude Code replaces each UTF-16 unit that a tool's name cannot hold.
	unfit, astral := regexp.MustCompile(`[^\w-]`), regexp.MustCompile(`[\x{10000}-\x{10FFFF}]`)
	reason := lock.Unapproved(places, func(name string) bool {
		return strings.HasPrefix(event.Tool, "mcp__"+unfit.ReplaceAllString(astral.ReplaceAllString(name, "__"), "_")+"__")
	})
	if reason == "" {
		return nil
	}
	return a.printJSON(map[string]map[string]string{"hookSpecificOutput": {
		"hookEventName": event.Name, "permissionDecision": "ask", "permissionDecisionReason": "Lookout: " + reason,
	}})
}
