package lock

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/toolset"
)

// Launch is a server as a client asks the guard for it: by Command or by URL.
type Launch struct {
	Name    string
	Command []string
	URL     string
	// Secrets are further values that the server is given.
	Secrets []string
}

// Approval is what a lock lets one server show. It never changes, and is safe for concurrent use.
type Approval struct {
	// Tree is the locked package, if the server is one.
	Tree *packages.Tree
	// Withheld is where the guard leaves what it withholds.
	Withheld Withheld
	// Review is the command that shows it.
	Review string

	name       string
	exceptions []Exception
	values     *redact.Values
	// surface is nil if the server was never read.
	surface *toolset.List
	views   []*toolset.List
}

// Find returns the path of the lock for a client that works in the project's folder: the one there,
// or else the nearest above it in the checkout. It is "" if there is none.
func Find(places config.Places) string {
	for dir := places.Project; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, LockName)); err == nil {
			return filepath.Join(dir, LockName)
		}
		if !inside(places.Root, dir) || dir == places.Root {
			return ""
		}
	}
}

// Approve returns what the lock at path holds of a server, provided that its entry is as locked and
// that the launch is the entry's. Its errors hold none of a server's text.
func Approve(places config.Places, path string, launch Launch) (*Approval, error) {
	lock, err := readExcerpt(places, path, launch.Name)
	if err != nil {
		// The cause may quote the lock, and a client may pass the error on to its model.
		return nil, fmt.Errorf("%s is damaged or cannot be read; `lookout audit` says why", path)
	} else if lock == nil {
		return nil, fmt.Errorf("there is no lock %s; run `lookout lock`", path)
	}
	name := text.ShellWord(launch.Name)
	if !slices.ContainsFunc(lock.Servers, func(s lockedServer) bool { return s.Name == launch.Name }) {
		return nil, fmt.Errorf("it is not in %s; review it, and run `lookout lock %s`", path, name)
	}
	why := errors.New("the config that it was locked from no longer has it; run `lookout audit " + name + "`")
	// A lock that is kept elsewhere names its configs from the project's folder.
	for _, dir := range slices.Compact([]string{filepath.Dir(path), places.Project}) {
		p := projectAt(places, dir, path, lock)
		var approval *Approval
		// It is not known whose config was used, so each that could have given this launch must be as locked.
		named := p.entriesOf(launch.Name)
		if len(named) > 0 {
			why = errors.New("its command or URL is not the locked one")
		}
		for _, w := range launch.among(named) {
			locked := p.lockedAs(w)
			if locked == nil {
				return nil, errors.New("its entry in " + w.entry.File.Name + " is not the locked one; review it with `lookout audit " + name + userFlag(p.Places, w.entry.File.Name) + "`")
			}
			if launch.URL == "" && p.unpinnedBridge(w, locked) {
				return nil, errors.New("the lock does not have its bridge's package; run `lookout lock " + name + userFlag(p.Places, w.entry.File.Name) + "`")
			}
			if approval == nil {
				approval = p.approval(locked, valuesOf(w, launch.filledIn(w.entry, places.Getenv)))
				approval.Review = "lookout audit " + name + userFlag(p.Places, w.entry.File.Name)
			}
		}
		if approval != nil {
			return approval, nil
		}
	}
	return nil, why
}

// lockedAs returns the server that an entry is, unchanged, or nil.
func (p *project) lockedAs(w *wanted) *lockedServer {
	isOwn := func(s lockedServer) bool {
		return s.Name == w.entry.Name && slices.Contains(s.Configs, w.entry.File.Name)
	}
	hasOwn := slices.ContainsFunc(p.lock.Servers, isOwn)
	for i := range p.lock.Servers {
		if locked := &p.lock.Servers[i]; locked.Name == w.entry.Name && isOwn(*locked) == hasOwn && p.verified(locked, w) {
			return locked
		}
	}
	return nil
}

func projectAt(places config.Places, dir, path string, lock *lockFile) *project {
	started := places.Project
	if dir != places.Project {
		there, _ := config.Here(dir) // dir is absolute.
		places.Project, places.Root = dir, there.Root
	}
	var pinned []string
	for _, server := range lock.Servers {
		pinned = slices.AppendSeq(pinned, maps.Keys(server.ProjectFiles))
	}
	return &project{Options: Options{Places: places.WithKnownSubfolders(pinned, started), LockPath: path}, lock: lock}
}

// entriesOf returns the entries of a name in the configs that it was locked from, with no search.
func (p *project) entriesOf(server string) (found []*wanted) {
	var files []config.File
	for _, namesake := range p.lock.Servers {
		for _, name := range namesake.Configs {
			if namesake.Name != server {
				break
			}
			if path, shared := p.Places.Shared(name); shared {
				files = append(files, p.Places.File(path))
			} else if own := p.Places.UserFiles(); slices.ContainsFunc(own, func(f config.File) bool { return f.Name == name }) {
				files = append(files, slices.DeleteFunc(own, func(f config.File) bool { return f.Name != name })...)
			} else {
				files = append(files, p.Places.File(expandHome(name, p.Places.Home)))
			}
		}
	}
	slices.SortStableFunc(files, func(a, b config.File) int { return cmp.Or(len(a.Dir)-len(b.Dir), cmp.Compare(a.Name, b.Name)) })
	var entries []config.Entry
	for _, file := range slices.Compact(files) {
		read, _ := p.Places.Read(file) // What cannot be read is not as locked.
		entries = append(entries, read...)
	}
	for _, e := range config.Merge(entries) {
		if e.Name == server && e.Applies() {
			found = append(found, p.newWanted(e))
		}
	}
	return found
}

// verified reports whether an entry is as locked. The digests are slow by design, so a match is
// remembered in the user's cache under a quick digest of all that went into it.
func (p *project) verified(locked *lockedServer, w *wanted) bool {
	var files map[string]string
	if plan := w.plan(); plan != nil && plan.surroundings != nil {
		files = plan.surroundings.Pins
	}
	mark := cachePath(p.Places, "verified", p.lock.Salt, locked.pin, locked.formatOne, locked.ProjectFiles, w.identity, files)
	if exists(mark) {
		return true
	}
	if len(locked.changesTo(w)) > 0 {
		return false
	}
	_ = writePrivate(mark, nil) // It only saves time.
	return true
}

// among returns the entries that could have given the launch. One that starts no guard did not, if another does.
func (l Launch) among(named []*wanted) []*wanted {
	named = slices.DeleteFunc(named, func(w *wanted) bool { return !l.isOf(w.entry) })
	if slices.ContainsFunc(named, func(w *wanted) bool { return w.shown.Guarded }) {
		return slices.DeleteFunc(named, func(w *wanted) bool { return !w.shown.Guarded })
	}
	return named
}

func (l Launch) isOf(e config.Entry) bool {
	if l.URL != "" {
		return e.Remote() && e.URL.Matches(l.URL)
	}
	return slices.EqualFunc(e.Command, l.Command, config.Template.Matches)
}

// filledIn returns the values that the client put in place of the entry's references.
func (l Launch) filledIn(e config.Entry, getenv func(string) string) []string {
	values := append([]string{l.URL}, l.Secrets...)
	for i, word := range l.Command {
		if len(e.Command[i].Sources()) > 0 {
			values = append(values, word)
		}
	}
	for _, setting := range e.Env {
		values = append(values, getenv(setting.Name))
	}
	return values
}

func (p *project) approval(locked *lockedServer, values *redact.Values) *Approval {
	a := &Approval{Tree: locked.Resolved, Withheld: p.withheldOf(locked), name: locked.Name, exceptions: p.lock.Exceptions, values: values}
	read := func(s surface) *toolset.List {
		s, _ = values.RemoveJSON(s)
		list, _ := toolset.Unmarshal(s) // It was validated with the lock.
		return list
	}
	a.surface = read(locked.Surface)
	for _, view := range locked.Views {
		if list := read(view); list != nil {
			a.views = append(a.views, list)
		}
	}
	return a
}

// under returns the locked view of a handshake, if any, and then the further views.
func (a *Approval) under(h toolset.Handshake) []*toolset.List {
	if a.surface == nil {
		return a.views
	}
	views := a.surface.Views()
	at := slices.IndexFunc(views, func(view *toolset.List) bool { return view.Handshake() == h })
	return append([]*toolset.List{views[max(at, 0)]}, a.views...)
}

// Has reports whether any entry of a part is approved.
func (a *Approval) Has(part toolset.Part) bool {
	return slices.ContainsFunc(slices.Concat(a.under(toolset.Modern), a.under(toolset.Legacy)), func(view *toolset.List) bool { return len(view.Entries(part)) > 0 })
}

// Judge reports whether a default audit would pass one tool, prompt or resource template. compared is
// the entry as a lock would hold it, and nil if none can.
func (a *Approval) Judge(h toolset.Handshake, part toolset.Part, name string, entry []byte) (compared json.RawMessage, passes bool) {
	entry, _ = a.values.RemoveJSON(entry)
	compared, err := toolset.Project(part, entry)
	if err != nil {
		return nil, false
	}
	_, passes = a.entryFindings(h, part, a.values.Remove(name), compared)
	return compared, passes
}

// entryFindings returns how an entry differs from its first namesake, unless it passes as any.
func (a *Approval) entryFindings(h toolset.Handshake, part toolset.Part, name string, compared []byte) (findings []Finding, passes bool) {
	views, now := a.under(h), listWith(part, compared)
	// A name that is locked has not been renamed, whatever else its entry now resembles.
	renames := slices.ContainsFunc(a.exceptions, func(e Exception) bool { return e.Server == a.name && e.Rule == string(toolset.ToolRenamed) }) &&
		!slices.ContainsFunc(views, func(view *toolset.List) bool {
			return slices.ContainsFunc(view.Entries(part), func(was toolset.Tool) bool { return was.Name == name })
		})
	for _, view := range views {
		for _, was := range view.Entries(part) {
			if was.Name != name && !renames {
				continue
			}
			if text, _ := toolset.Project(part, was.JSON); string(text) == string(compared) {
				return nil, true
			}
			found, passes := a.weigh(listWith(part, was.JSON), now)
			if passes {
				return nil, true
			} else if findings == nil && was.Name == name {
				findings = found
			}
		}
	}
	if findings != nil {
		return findings, false
	}
	return a.weigh(listWith(part, nil), now)
}

// Instructions returns the instructions that the client may have in place of the server's. compared is
// the server's as a lock would hold them, if they do not pass.
func (a *Approval) Instructions(h toolset.Handshake, sent string) (allowed string, compared json.RawMessage) {
	if _, passes := a.instructionFindings(h, a.values.Remove(sent)); passes {
		return sent, nil
	}
	if views := a.under(h); len(views) > 0 {
		allowed = views[0].Instructions()
	}
	compared, _ = json.Marshal(a.values.Remove(sent))
	return allowed, compared
}

func (a *Approval) instructionFindings(h toolset.Handshake, sent string) (findings []Finding, passes bool) {
	saying := func(instructions string) surface {
		quoted, _ := json.Marshal(instructions)
		return fmt.Appendf(nil, `{"tools":[],"instructions":%s}`, quoted)
	}
	var approved []string
	for _, view := range a.under(h) {
		if view.InstructionsKnown() {
			approved = append(approved, view.Instructions())
		}
	}
	if approved == nil {
		approved = []string{""}
	}
	for _, was := range slices.Backward(approved) {
		if findings, passes = a.weigh(saying(was), saying(sent)); passes {
			break
		}
	}
	return findings, passes
}

// listWith returns a list that has only this entry, or none.
func listWith(part toolset.Part, entry []byte) surface {
	if part == toolset.Tools {
		return fmt.Appendf(nil, `{"tools":[%s]}`, entry)
	}
	return fmt.Appendf(nil, `{"tools":[],%q:[%s]}`, part.Key(), entry)
}

func (a *Approval) weigh(was, is surface) (findings []Finding, passes bool) {
	comparison, err := compareSurfaces(was, is, new(redact.Values))
	gate, _ := newGate(nil, a.exceptions)
	passes = err == nil
	for _, change := range comparison.Changes {
		finding := Finding{Rule: string(change.Kind), Message: change.Summary, Change: &change}
		findings = append(findings, finding)
		gate.weigh(a.name, &finding)
		passes = passes && finding.Effect != Fails
	}
	return findings, passes
}
