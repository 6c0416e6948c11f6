package setup

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/mcplookout/lookout/internal/jsonc"
)

const (
	hookCommand = "lookout hook claude-code"
	hookGroup   = `{"matcher": "mcp__.*", "hooks": [{"type": "command", "command": "` + hookCommand + `"}]}`
)

// hookSettings returns the file that holds Claude Code's hooks.
func hookSettings(o Options) string {
	if o.User {
		return filepath.Join(o.Places.ClaudeHome(), "settings.json")
	}
	return filepath.Join(o.Places.Project, ".claude", "settings.json")
}

// withHook adds the hook to Claude Code's settings, before any others.
func withHook(text string) (string, error) {
	root, err := jsonc.Parse([]byte(text))
	if err != nil {
		return "", err
	}
	groups := jsonFields(root).get("hooks", "PreToolUse")
	switch {
	case groups != nil && text[groups.value.start] != '[':
		return "", errors.New("its hooks.PreToolUse must be an array")
	case groups == nil || len(groups.children) == 0:
		return setJSON(text, []string{"hooks", "PreToolUse"}, "["+hookGroup+"]")
	case strings.Contains(text[groups.value.start:groups.value.end], strings.TrimPrefix(hookCommand, program)):
		return text, nil
	}
	w := wrapper{text: text}
	w.prepend(groups, []string{hookGroup})
	return w.apply(text), nil
}
