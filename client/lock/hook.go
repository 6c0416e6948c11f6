package lock

import (
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/text"
)

// Unapproved says why a client's server should not be called unasked: its entry in the project is not in
// the lock, or differs. It is "" if there is no such entry, or no lock. It reads only the client's known
// files, contacts nobody, and holds no server's text. called tells the server by its name.
func Unapproved(places config.Places, client config.Client, called func(name string) bool) string {
	path := Find(places)
	if path == "" {
		return ""
	}
	lock, err := readLock(path)
	p := projectAt(places, filepath.Dir(path), path, lock)
	for _, known := range places.KnownFiles() {
		if known.Client != client {
			continue
		}
		file := p.Places.File(known.Path)
		entries, unread := p.Places.Read(file)
		if problem, _ := unread.(*config.Problem); err == nil && problem != nil && !problem.Unknown && //nolint:errorlint // Read wraps nothing
			slices.ContainsFunc(lock.Servers, func(s lockedServer) bool { return called(s.Name) && slices.Contains(s.Configs, file.Name) }) {
			return text.Line(file.Name, 200) + " cannot be read, so this server was not compared with " + LockName + ". `lookout audit` says why."
		}
		for _, e := range entries {
			if !e.Applies() || !called(e.Name) || e.IsLookout() {
				continue
			}
			subject := "The server " + text.Quote(e.Name, 80) + " in " + text.Line(file.Name, 200)
			review := ". Review it with `lookout audit " + text.ShellWord(text.Line(e.Name, 80)) + "`."
			switch {
			case err != nil:
				return subject + " was not compared, since " + LockName + " is damaged or cannot be read" + review
			case !slices.ContainsFunc(lock.Servers, func(s lockedServer) bool { return s.Name == e.Name }):
				return subject + " is not in " + LockName + review
			case p.lockedAs(p.newWanted(e)) == nil:
				return subject + " differs from " + LockName + review
			}
		}
	}
	return ""
}
