package setup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
)

// Guarding says which way Guard goes.
type Guarding struct {
	// On wraps entries. Otherwise they are restored.
	On bool
	// Standings are those of the entries of the client's config.
	Standings []lock.Standing
	// HasLogin reports whether `lookout login` has a token for the entry.
	HasLogin func(config.Entry) bool
}

// Guard puts the locked entries of a client's config behind `lookout guard`, or restores them. Its
// notes name each entry that it leaves as it is, and why.
func Guard(client string, o Options, g Guarding) (Result, error) {
	l, err := layoutOf(client, o)
	if err != nil {
		return Result{}, err
	}
	result := Result{Client: client, DryRun: o.DryRun, Notes: []string{}}
	if len(g.Standings) == 0 {
		return Result{}, fmt.Errorf("%s has no servers", o.Places.Name(l.config))
	}
	file := o.Places.File(l.config)
	file.Client = clientOf(client)
	edit, err := plan(l.config, "guarded entries", o, func(content string) (string, error) {
		for _, standing := range g.Standings {
			e := standing.Entry
			if (e.Guard != nil) == g.On || e.IsLookout() {
				continue
			}
			edited, err := "", g.obstacle(standing)
			if err == nil {
				edited, err = rewrap(content, file, e.Name, o)
			}
			switch {
			case err != nil:
				result.Notes = append(result.Notes, text.Quote(e.Name, 80)+" is left as it is: "+err.Error()+".")
			case !standing.AsLocked:
				result.Notes = append(result.Notes, text.Quote(e.Name, 80)+" was not as locked, so it still fails `lookout audit`.")
				fallthrough
			default:
				content = edited
			}
		}
		return content, nil
	})
	if result.Files = []Edit{edit}; err != nil || o.DryRun || edit.Action == Unchanged {
		return result, err
	}
	if g.On {
		result.Notes = append(result.Notes, "Whoever uses this config needs lookout on the PATH. Restart the client.")
	}
	return result, edit.write()
}

func (g Guarding) obstacle(s lock.Standing) error {
	e, name := s.Entry, text.ShellWord(text.Line(s.Entry.Name, 80))
	switch {
	case !g.On:
		return nil
	case e.Skip != nil:
		return errors.New(e.Skip.Message)
	case !s.AsLocked:
		return errors.New("it is not as locked; review it, and run `lookout lock " + name + "`")
	case e.HeadersHelper != "":
		return errors.New("the guard runs no command for headers")
	case e.Command == nil && (s.Login || s.Gated && len(e.Headers) == 0 || e.SignIn && len(e.Headers) == 0) && !g.HasLogin(e):
		return errors.New("it signs in with OAuth; run `lookout login " + name + "` and `lookout lock " + name + " --use-credentials` first")
	case !s.Read:
		return errors.New("the lock does not have its tools; `lookout lock " + name + "` says how to read them")
	}
	return nil
}

// rewrap turns an entry into its other form, and makes sure that it still names the same server.
func rewrap(content string, file config.File, name string, o Options) (string, error) {
	// The user's file also holds single projects' entries, which are not edited.
	places := o.Places
	places.Project, places.Root = "", ""
	find := func(content string) (own config.Entry, others int) {
		entries, _ := places.Parse(file, []byte(content))
		for _, e := range entries {
			if e.Name == name && e.Applies() {
				own = e
			}
		}
		return own, len(entries)
	}
	was, count := find(content)
	w, err := newWrapper(content, file.Client, name)
	if err != nil {
		return "", err
	}
	words := []string{quote("guard"), quote(name)}
	if path := lockArgument(was, o); path != "" {
		words = append(words, quote("--lock"), quote(path))
	}
	switch {
	case was.Guard == nil && was.Command != nil:
		err = w.wrapCommand(words)
	case was.Guard == nil:
		err = w.wrapURL(words)
	case was.Command != nil:
		err = w.unwrapCommand(was.Guard)
	default:
		err = w.unwrapURL(was.Guard)
	}
	if err != nil {
		return "", err
	}
	edited := w.apply(content)
	if is, now := find(edited); now != count || (is.Guard == nil) == (was.Guard == nil) || !slices.Equal(serverOf(is), serverOf(was)) {
		return "", errShape
	}
	return edited, nil
}

// lockArgument is "" where the guard finds the lock from the folder that it is started in.
func lockArgument(e config.Entry, o Options) string {
	switch {
	case o.User:
		return filepath.Join(o.Places.Project, lock.LockName)
	case e.File.Client == config.Cursor, e.File.Client == config.VSCode:
		return "${workspaceFolder}/" + lock.LockName
	case !e.Dir.Empty() && (!filepath.IsLocal(e.Dir.String()) || o.Places.Root == ""):
		return filepath.Join(o.Places.Project, lock.LockName)
	}
	return ""
}

// serverOf returns all that says which server an entry is.
func serverOf(e config.Entry) []string {
	words := []string{e.URL.String()}
	for _, header := range e.Headers {
		words = append(words, header.Name+": "+header.Value.String())
	}
	slices.Sort(words)
	for _, word := range e.Command {
		words = append(words, word.String())
	}
	return words
}
