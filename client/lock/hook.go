package lock

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/text"
)

// Unapproved says why a server of Claude Code should not be called unasked: its entry for the project is
// not in the lock, or differs. It is "" if there is no such entry, or no lock. It reads only known
// files, contacts nobody, and holds no server's text. called tells the server by its name.
func Unapproved(places config.Places, called func(name string) bool) string {
	path := Find(places)
	if path == "" {
		return ""
	}
	lock, err := readExcerpt(places, path, "")
	if lock == nil {
		lock = &lockFile{}
	}
	p := projectAt(places, filepath.Dir(path), path, lock)
	entries, unread := places.PersonalEntries()
	if problem, ok := errors.AsType[*config.Problem](unread); ok {
		return notRead(problem.File, " --user")
	}
	for _, known := range places.KnownFiles() {
		if known.Client != config.ClaudeCode {
			continue
		}
		file := p.Places.File(known.Path)
		found, unread := p.Places.Read(file)
		// Claude Code may read what Lookout cannot. But few agents' files have servers, and many are loosely written.
		if problem, ok := errors.AsType[*config.Problem](unread); ok && !problem.Unknown && (filepath.Ext(file.Name) != ".md" ||
			slices.ContainsFunc(lock.Servers, func(s lockedServer) bool { return called(s.Name) && slices.Contains(s.Configs, file.Name) })) {
			return notRead(file.Name, "")
		}
		entries = append(entries, found...)
	}
	for _, e := range entries {
		if !e.Applies() || !called(e.Name) || e.IsLookout() {
			continue
		}
		subject := "The server " + text.Quote(e.Name, 80) + " in " + text.Line(e.File.Name, 200)
		review := ". Review it with `lookout audit " + text.ShellWord(text.Line(e.Name, 80)) + userFlag(p.Places, e.File.Name) + "`."
		switch {
		case err != nil:
			return subject + " was not compared, since " + LockName + " is damaged or cannot be read" + review
		case !slices.ContainsFunc(lock.Servers, func(s lockedServer) bool { return s.Name == e.Name }):
			return subject + " is not in " + LockName + review
		case p.lockedAs(p.newWanted(e)) == nil:
			return subject + " differs from " + LockName + review
		}
	}
	return ""
}

func notRead(config, flag string) string {
	return text.Line(config, 200) + " cannot be read, so this server was not compared with " + LockName + ". `lookout audit" + flag + "` says why."
}

// userFlag returns what `lookout audit` and `lookout lock` need to read a config.
func userFlag(places config.Places, config string) string {
	if _, shared := places.Shared(config); shared {
		return ""
	}
	return " --user"
}
