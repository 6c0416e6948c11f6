package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/jsonc"
	"github.com/mcplookout/lookout/internal/text"
)

const (
	// MaxSize bounds a config. Claude Code keeps its history in the same file as its servers.
	MaxSize    = 16 << 20
	maxEntries = 2000
	// maxEntryText bounds all entries together, since each is copied several times.
	maxEntryText = 1 << 20
)

// Read returns every entry of a config, in the order of the file. The error is a *Problem. One
// that is Unknown comes with the entries that could be read.
func (p Places) Read(file File) ([]Entry, error) {
	text, err := readRegular(file.Path, MaxSize)
	if err != nil {
		return nil, problem(file, err)
	}
	entries, err := p.Parse(file, text)
	if unread := cmp.Or(p.inherit(file, entries), p.addOwnEnvFiles(entries)); unread != nil {
		return nil, unread
	}
	return entries, err
}

// Parse is Read for a config that is already decoded.
func (p Places) Parse(file File, text []byte) ([]Entry, error) {
	root, err := parse(&file, text)
	if err != nil {
		return nil, problem(file, err)
	}
	lines := indexLines(text)
	if root.kind == array || root.kind == scalar {
		return nil, &Problem{File: file.Name, Line: 1, Message: "a config must be an object, such as {\"mcpServers\": {…}}"}
	}
	var entries []Entry
	size := 0
	maps := p.serverMaps(file, root)
	for _, m := range maps {
		servers, ok := m.servers(file)
		if !ok {
			return nil, &Problem{File: file.Name, Line: lines.line(m.offset), Message: fmt.Sprintf("%q must be an object with one field for each server", m.name)}
		}
		if size += m.size(); size > maxEntryText || len(entries)+len(servers) > maxEntries {
			return nil, &Problem{File: file.Name, Message: fmt.Sprintf("it has more than %d servers, or more than %d MiB of them", maxEntries, maxEntryText>>20)}
		}
		last := map[string]int{}
		for i, server := range servers {
			last[server.name] = i
		}
		for i, server := range servers {
			base := Entry{Name: server.name, File: file, Line: lines.line(server.offset), Skip: m.skip}
			if winner := last[server.name]; winner != i && m.kind == object {
				base.Skip = &Skip{SkipShadowed, fmt.Sprintf("the entry of the same name on line %d replaces it", lines.line(servers[winner].offset))}
			}
			if base.Skip != nil {
				entries = append(entries, base)
				continue
			}
			base.written = withInputs(server, root)
			if size += base.written.size() - server.size(); size > maxEntryText {
				return nil, &Problem{File: file.Name, Message: fmt.Sprintf("its servers and their inputs are more than %d MiB", maxEntryText>>20)}
			}
			entries = append(entries, describe(base)...)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Line - b.Line })
	if _, shared := p.Shared(file.Name); shared {
		if stray, found := strayServers(root, maps); found {
			return entries, unknown(file.Name, lines.line(stray.offset))
		}
	}
	return entries, nil
}

// parse settles, for a file whose name does not tell, whether it is Codex's.
func parse(file *File, text []byte) (node, error) {
	switch extension := strings.ToLower(filepath.Ext(file.Path)); {
	case extension == ".toml" || file.Client == Codex:
		return parseTOML(text)
	case extension == ".yaml" || extension == ".yml":
		return parseYAML(text)
	case extension == ".md":
		return parseFrontMatter(text)
	}
	root, err := parseJSON(text)
	if err != nil && file.Client == AnyClient && strings.Contains(string(text), "["+codexServers) {
		file.Client = Codex
		return parseTOML(text)
	}
	return root, err
}

// readRegular refuses a pipe or a device, to which a link in a repository could lead.
func readRegular(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	text, err := file.Read(path, limit)
	// The caller names the file.
	return text, errors.Unwrap(err)
}

func problem(file File, err error) *Problem {
	if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		return &Problem{File: file.Name, Line: syntax.Line, Message: text.Line(syntax.Message, 200)}
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &Problem{File: file.Name, Message: text.Line(err.Error(), 300)}
}
