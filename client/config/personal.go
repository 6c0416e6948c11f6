package config

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// maxPersonal is above MaxSize, since all but one project's servers is skipped.
const maxPersonal = 128 << 20

// projectKeys returns the folders under which Claude Code may keep this project's servers. The
// worktrees of a repository share those of its main checkout.
func (p Places) projectKeys() []string {
	keys := []string{p.Project, p.root()}
	if p.Root == "" {
		return keys
	}
	link, _ := readRegular(filepath.Join(p.Root, ".git"), 64<<10) // It is a folder in the main checkout.
	own, linked := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: ")
	if !filepath.IsAbs(own) {
		own = filepath.Join(p.Root, own)
	}
	if worktrees := filepath.Dir(own); linked && filepath.Base(worktrees) == "worktrees" {
		common := filepath.Dir(worktrees)
		keys = append(keys, common, strings.TrimSuffix(common, string(filepath.Separator)+".git"))
	}
	return keys
}

// PersonalEntries returns the servers that Claude Code keeps for this project in the user's own config,
// as `claude mcp add` does by default. They have no lines. The error is a *Problem.
func (p Places) PersonalEntries() (entries []Entry, err error) {
	if p.Home == "" && p.Getenv("CLAUDE_CONFIG_DIR") == "" {
		return nil, nil
	}
	file := p.file(p.ClaudeConfig(), ClaudeCode, "")
	text, err := readRegular(file.Path, maxPersonal)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	// The file also holds megabytes of history, which Parse would take long over.
	var whole struct {
		Projects map[string]struct {
			Servers json.RawMessage `json:"mcpServers"`
		} `json:"projects"`
	}
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &whole)
	}
	if err != nil {
		return nil, problem(file, err)
	}
	keys := p.projectKeys()
	for folder, project := range whole.Projects {
		if project.Servers == nil || !slices.Contains(keys, filepath.Clean(filepath.FromSlash(folder))) {
			continue
		}
		found, err := p.Parse(file, slices.Concat([]byte(`{"mcpServers":`), project.Servers, []byte("}")))
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}
