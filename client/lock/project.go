// Package lock pins what a project's MCP servers and x402 endpoints offer in a lock file, and
// says later what differs.
//
// A project's configs and its lock are not trusted: see access.go for what may be run and sent.
package lock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/probe"
)

// Options are shared by Lock and Audit.
type Options struct {
	Places config.Places
	// Configs are read in place of the project's own.
	Configs []string
	// User adds the user's configs.
	User bool
	// LockPath defaults to LockName in the project's folder.
	LockPath string

	RunCommands, UseCredentials bool
	// Budget overrides the probe's limits.
	Budget probe.Budget
}

// project is the configs and the lock, as read.
type project struct {
	Options
	lock   *lockFile
	report *Report
	// read says of each config that was tried whether it could be read.
	read  map[string]bool
	pairs []*pair
	// details is how much of maxDetails the report has used.
	details atomic.Int64
}

// pair is a server as the configs name it and as the lock has it. Either may be missing.
type pair struct {
	wanted *wanted
	locked *lockedServer
	// large is set once the server is known to need a visit of its own.
	large bool
}

// wanted is one server, which several configs may name alike.
type wanted struct {
	entry   config.Entry
	launch  launch
	sources []Source
}

func (w *wanted) configs() []string {
	var names []string
	for _, source := range w.sources {
		names = append(names, source.File)
	}
	return names
}

func (p *pair) name() string {
	if p.wanted != nil {
		return p.wanted.entry.Name
	}
	return p.locked.Name
}

func open(options Options) (*project, error) {
	options.LockPath = cmp.Or(options.LockPath, filepath.Join(options.Places.Project, LockName))
	lock, err := readLock(options.LockPath)
	if err != nil {
		return nil, err
	}
	p := &project{Options: options, lock: lock, read: map[string]bool{}, report: &Report{
		Lock: options.Places.File(options.LockPath).Name, Configs: []string{},
		Problems: []config.Problem{}, Servers: []Server{}, UnusedExceptions: []Exception{},
	}}
	all, err := p.readConfigs()
	if err != nil {
		return nil, err
	}
	p.pairs = match(all, lock.Servers)
	return p, nil
}

func (p *project) files() []config.File {
	var files []config.File
	for _, path := range p.Configs {
		files = append(files, p.Places.File(path))
	}
	if files == nil {
		files = p.Places.ProjectFiles()
		// A config that was once given by its path is remembered in the lock.
		for _, server := range p.lock.Servers {
			for _, name := range server.Configs {
				path := filepath.Join(p.Places.Project, name)
				if _, err := os.Stat(path); err == nil && inProject(name) {
					files = append(files, p.Places.File(path))
				}
			}
		}
	}
	if p.User {
		files = append(files, p.Places.UserFiles()...)
	}
	return files
}

func inProject(config string) bool {
	return filepath.IsLocal(config) && config[0] != '~'
}

func (p *project) readConfigs() ([]*wanted, error) {
	var all []*wanted
	byIdentity := map[string]*wanted{}
	for _, file := range p.files() {
		if _, tried := p.read[file.Name]; tried {
			continue
		}
		entries, err := p.Places.Read(file)
		p.read[file.Name] = err == nil
		if problem, ok := errors.AsType[*config.Problem](err); ok {
			p.report.Problems = append(p.report.Problems, *problem)
			continue
		}
		p.report.Configs = append(p.report.Configs, file.Name)
		for _, entry := range entries {
			id := identity(entry)
			if byIdentity[id] == nil {
				byIdentity[id] = &wanted{entry: entry, launch: launchOf(entry)}
				all = append(all, byIdentity[id])
			}
			byIdentity[id].sources = append(byIdentity[id].sources, Source{file.Name, entry.Line})
		}
		if len(all) > maxLockEntries {
			return nil, fmt.Errorf("the configs name more than the limit of %d servers; give some at a time, each with its own --lock", maxLockEntries)
		}
	}
	return all, nil
}

// identity is equal for entries that were written alike.
func identity(e config.Entry) string {
	return fmt.Sprintf("%q %q %q %q %q %q %q %q %q", e.Name, e.URL, e.Headers, e.HeadersHelper, e.Command, e.Env, e.EnvFile, e.Dir, e.Skip)
}

// match pairs servers of the same name, the most alike first, since two configs may use one name
// for different servers.
func match(all []*wanted, locked []lockedServer) []*pair {
	pairs := make([]*pair, len(all))
	for i, w := range all {
		pairs[i] = &pair{wanted: w}
	}
	free := map[string][]*lockedServer{}
	for i := range locked {
		free[locked[i].Name] = append(free[locked[i].Name], &locked[i])
	}
	for _, need := range []struct{ launch, config bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		for _, p := range pairs {
			if p.locked != nil || p.wanted.launch.target() == "" {
				continue
			}
			candidates := free[p.name()]
			at := slices.IndexFunc(candidates, func(l *lockedServer) bool {
				shared := slices.ContainsFunc(p.wanted.sources, func(s Source) bool { return slices.Contains(l.Configs, s.File) })
				return (shared || !need.config) && (!need.launch || l.equal(p.wanted.launch))
			})
			if at >= 0 {
				p.locked = candidates[at]
				free[p.name()] = slices.Delete(candidates, at, at+1)
			}
		}
	}
	for i := range locked {
		if slices.Contains(free[locked[i].Name], &locked[i]) {
			pairs = append(pairs, &pair{locked: &locked[i]})
		}
	}
	slices.SortStableFunc(pairs, func(a, b *pair) int { return cmp.Compare(a.name(), b.name()) })
	return pairs
}

// unread returns the configs of a locked server of which this run knows nothing, and why.
func (p *project) unread(locked *lockedServer) (configs []string, why *obstacle) {
	for _, name := range locked.Configs {
		switch ok, tried := p.read[name]; {
		case ok, !tried && p.Configs == nil && inProject(name):
			continue
		case tried:
			why = &obstacle{reason: "config_broken", message: name + " could not be read"}
		case p.Configs != nil:
			why = cmp.Or(why, &obstacle{reason: "config_not_given", message: name + " is not among the given configs", chosen: true})
		case p.User && name != "" && name[0] == '~':
			continue
		default:
			why = &obstacle{reason: "config_not_read", message: name + " is outside the project; add --user, or give its path"}
		}
		configs = append(configs, name)
	}
	return configs, why
}

// row starts a pair's part of the report.
func (p *project) row(pair *pair) Server {
	row := Server{Name: pair.name(), Kind: "none", Findings: []Finding{}}
	var l launch
	if pair.wanted != nil {
		l, row.Sources = pair.wanted.launch, pair.wanted.sources
	} else {
		l, row.Sources = pair.locked.launch, []Source{{p.report.Lock, p.lock.lineOf("name", pair.name())}}
	}
	if row.Target = l.target(); l.URL != "" {
		row.Kind = "remote"
	} else if l.Command != nil {
		row.Kind = "stdio"
	}
	return row
}

func (p *project) errNothingFound() error {
	return fmt.Errorf("found no MCP client config in %s, such as .mcp.json, .cursor/mcp.json or .vscode/mcp.json; give the path of one, or add --user", p.Places.Project)
}
