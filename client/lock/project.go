// Package lock pins what a project's MCP servers and x402 endpoints offer in a lock file, and
// says later what differs.
//
// A project's configs and its lock are not trusted: see access.go for what may be run and sent.
package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/probe"
)

// Options are shared by Lock and Audit.
type Options struct {
	Places config.Places
	// Folder is the project's folder as the user named it, if at all, for the commands that a report suggests.
	Folder string
	// Configs are read in place of the project's own.
	Configs []string
	// User adds the user's configs.
	User bool
	// LockPath defaults to LockName in the project's folder.
	LockPath string

	RunCommands, UseCredentials bool
	// Logins, if set, open the servers that the user has logged in to.
	Logins *login.Store
	// Packages, if set, has stdio servers read in the sandbox, and their packages pinned.
	Packages *packages.Store
	// DryRun leaves the lock as it is.
	DryRun bool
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
	// accepted has each Withheld that the lock has taken in.
	accepted sync.Map
	// fileDigests has a func() string for each project file, since many entries share one.
	fileDigests sync.Map
}

func (o Options) lockPath() string {
	return cmp.Or(o.LockPath, filepath.Join(o.Places.Project, LockName))
}

func newProject(options Options, lock *lockFile) *project {
	if options.Packages != nil {
		options.Packages = options.Packages.Batch()
	}
	return &project{Options: options, lock: lock, read: map[string]bool{}, report: &Report{
		Lock: options.Places.File(options.lockPath()).Name, Configs: []string{}, Notes: []string{},
		Problems: []config.Problem{}, Servers: []Server{}, UnusedExceptions: []Exception{}, Ignored: []Ignored{},
	}}
}

// open reads the lock, adds the ignores to it, and reads the configs.
func open(ctx context.Context, options Options, ignores ...Ignore) (*project, error) {
	lock, err := readLock(options.lockPath())
	if err != nil {
		return nil, err
	}
	lock.salt()
	for _, ignore := range ignores {
		if err := lock.addIgnore(options.Places, ignore); err != nil {
			return nil, err
		}
	}
	p := newProject(options, lock)
	p.Places = p.Places.WithSubfolders(ctx, p.search())
	all, err := p.readConfigs(p.files(ctx))
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	lock.divideFormatOne(all)
	p.pairs = match(all, lock.Servers)
	return p, nil
}

func (p *project) search() config.Search { return config.Search{Ignores: p.ignores, Marker: LockName} }

func (p *project) files(ctx context.Context) (files []config.File) {
	for _, ignore := range p.lock.Ignored {
		p.report.Ignored = append(p.report.Ignored, Ignored{ignore, []string{}})
	}
	for _, path := range p.Configs {
		files = append(files, p.Places.File(path))
	}
	if files = p.Places.WithServerFiles(files); files == nil {
		var problems []config.Problem
		files, problems = p.Places.ProjectFiles(ctx, p.search())
		// A config that was once given by its path is remembered in the lock.
		remembered := map[string]bool{}
		for _, server := range p.lock.Servers {
			for _, name := range server.Configs {
				if path, shared := p.Places.Shared(name); shared && !remembered[name] && exists(path) {
					files, remembered[name] = append(files, p.Places.File(path)), true
				}
			}
		}
		p.report.Problems = append(p.report.Problems, slices.DeleteFunc(problems, func(problem config.Problem) bool { return remembered[problem.File] })...)
	}
	if p.User {
		files = append(files, p.Places.UserFiles()...)
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p *project) readConfigs(files []config.File) ([]*wanted, error) {
	var entries []config.Entry
	for _, file := range files {
		if _, tried := p.read[file.Name]; tried {
			continue
		}
		found, err := p.Places.Read(file)
		problem, failed := errors.AsType[*config.Problem](err)
		p.read[file.Name] = !failed || problem.Unknown
		if failed && (!problem.Unknown || !p.ignores(file.Name)) {
			p.report.Problems = append(p.report.Problems, *problem)
		}
		// Few agents have servers of their own.
		if p.read[file.Name] && (len(found) > 0 || filepath.Ext(file.Name) != ".md") {
			p.report.Configs = append(p.report.Configs, file.Name)
		}
		if entries = append(entries, found...); len(entries) > maxLockEntries {
			return nil, fmt.Errorf("the configs name more than the limit of %d servers; give some at a time, each with its own --lock", maxLockEntries)
		}
	}
	var all []*wanted
	byIdentity := map[string]*wanted{}
	for _, entry := range config.Merge(entries) {
		w := p.newWanted(entry)
		if byIdentity[w.identity] == nil {
			byIdentity[w.identity], all = w, append(all, w)
		}
		w = byIdentity[w.identity]
		w.sources = append(w.sources, Source{entry.File.Name, entry.Line})
	}
	return all, nil
}

func (p *project) foundNothing() bool {
	return len(p.report.Configs)+len(p.report.Problems) == 0 && p.lock.text == nil
}

// unread returns the configs of a locked server of which this run knows nothing, and why.
func (p *project) unread(locked *lockedServer) (configs []string, why *obstacle) {
	for _, name := range locked.Configs {
		_, shared := p.Places.Shared(name)
		switch ok, tried := p.read[name]; {
		case ok, !tried && p.Configs == nil && shared:
			continue
		case tried:
			why = &obstacle{reason: "config_broken", message: name + " could not be read"}
		case p.Configs != nil:
			why = cmp.Or(why, &obstacle{reason: "config_not_given", message: name + " is not among the given configs", idle: true})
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
	row := Server{Name: pair.name(), Findings: []Finding{}}
	var shown pin
	if pair.wanted != nil {
		shown, row.Sources = pair.wanted.shown, pair.wanted.sources
	} else {
		shown, row.Sources = pair.locked.shown(), []Source{{p.report.Lock, p.lock.lineOf("name", pair.name())}}
	}
	row.Kind, row.Target = shown.Kind, shown.target()
	return row
}

func (p *project) errNothingFound() error {
	return fmt.Errorf("found no MCP client config in %s, such as .mcp.json, .cursor/mcp.json or .vscode/mcp.json; give the path of one, or add --user", p.Places.Project)
}
