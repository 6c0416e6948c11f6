package setup

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
)

// Guarding says which way Guard goes.
type Guarding struct {
	// On wraps entries. Otherwise they are restored.
	On bool
	// Standings are those of the entries of the client's config, and nil if there is no usable lock.
	Standings lock.Standings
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
	file := o.Places.File(l.config)
	file.Client = clientOf(client)
	var turned []string
	edit, err := plan(l.config, "guarded entries", o, func(content string) (string, error) {
		entries, err := o.Places.Parse(file, []byte(content))
		if len(entries) == 0 && (err == nil || content == "") {
			return "", errors.New("it has no servers")
		} else if len(entries) == 0 {
			return "", err
		}
		for i, e := range entries {
			if (e.Guard != nil) == g.On || !e.Applies() || e.IsLookout() {
				continue
			}
			name := text.Quote(e.Name, 80)
			edited, err := "", g.obstacle(e, o)
			if err == nil {
				edited, err = rewrap(content, file, i, o)
			}
			if err != nil {
				result.Notes = append(result.Notes, name+" is left as it is: "+err.Error()+".")
				continue
			}
			if s, _ := g.Standings.Of(e); !s.AsLocked && g.Standings != nil {
				result.Notes = append(result.Notes, name+" was not as locked, so it still fails `lookout audit`.")
			}
			content, turned = edited, append(turned, name)
		}
		return content, nil
	})
	if result.Files = []Edit{edit}; err != nil || o.DryRun || edit.Action == Unchanged {
		return result, err
	}
	if names := strings.Join(turned, ", "); g.On {
		result.Notes = append(result.Notes, "Now guarded: "+names+". Whoever uses this config needs lookout on the PATH. Restart the client.")
	} else {
		result.Notes = append(result.Notes, "No longer guarded: "+names+". Restart the client.")
	}
	return result, edit.write()
}

func (g Guarding) obstacle(e config.Entry, o Options) error {
	s, known := g.Standings.Of(e)
	relock := "lookout lock " + text.ShellWord(text.Line(e.Name, 80))
	if o.User {
		relock += " --user"
	}
	authorizes := slices.ContainsFunc(e.Headers, func(h config.Setting) bool { return strings.EqualFold(h.Name, "Authorization") })
	switch {
	case !g.On:
		return nil
	case e.Skip != nil:
		return errors.New(e.Skip.Message)
	case !known:
		return errShape
	case !s.AsLocked:
		return errors.New("it is not as locked; review it, and run `" + relock + "`")
	case strings.HasPrefix(e.Name, "-"):
		return errors.New("the guard would take its name for a flag; rename it")
	case hidesLookout(e):
		return errors.New("the client would not find lookout on the PATH that it sets; add lookout's folder, and lock it again")
	case e.HeadersHelper != "":
		return errors.New("the guard runs no command for headers")
	case e.Command == nil && (s.Login || s.Gated && len(e.Headers) == 0 || e.SignIn && !authorizes) && !g.HasLogin(e):
		return errors.New("it signs in with OAuth; run `lookout login " + text.ShellWord(text.Line(e.Name, 80)) + "` and `" + relock + " --use-credentials` first")
	case s.UnpinnedBridge:
		return errors.New("the lock does not have its bridge's package; run `" + relock + "`")
	case !s.Read:
		return errors.New("the lock does not have its tools; `" + relock + "` says how to read them")
	}
	return nil
}

// hidesLookout reports whether the entry replaces the PATH, on which clients look for its command, with one that lacks ours.
func hidesLookout(e config.Entry) bool {
	return slices.ContainsFunc(e.Env, func(variable config.Setting) bool {
		return strings.EqualFold(variable.Name, "PATH") && len(variable.Value.Sources()) == 0 &&
			!slices.ContainsFunc(filepath.SplitList(variable.Value.String()), func(dir string) bool {
				_, err := exec.LookPath(filepath.Join(dir, program))
				return err == nil
			})
	})
}

// rewrap turns the config's entry with this index into its other form. Of the fields with its name, it is
// the one whose edit does that, and leaves each entry the server that it was.
func rewrap(content string, file config.File, index int, o Options) (string, error) {
	before, _ := o.Places.Parse(file, []byte(content))
	why := errShape
	for _, f := range fieldsOf(content, file.Client).named(before[index].Name) {
		w := &wrapper{text: content, client: file.Client, entry: f}
		if err := w.turn(before[index], o); err != nil {
			if !errors.Is(err, errShape) {
				why = err
			}
			continue
		}
		edited := w.apply(content)
		after, _ := o.Places.Parse(file, []byte(edited))
		sound := len(after) == len(before)
		for i := 0; sound && i < len(after); i++ {
			turned := (before[i].Guard == nil) != (after[i].Guard == nil)
			sound = turned == (i == index) && slices.Equal(serverOf(before[i]), serverOf(after[i]))
		}
		if sound {
			return edited, nil
		}
	}
	return "", why
}

func (w *wrapper) turn(was config.Entry, o Options) error {
	words := []string{quote("guard"), quote(was.Name)}
	if path := lockArgument(was, o); path != "" {
		words = append(words, quote("--lock"), quote(path))
	}
	switch {
	case was.Guard == nil && was.Command != nil:
		return w.wrapCommand(words)
	case was.Guard == nil:
		return w.wrapURL(words)
	case was.Command != nil:
		return w.unwrapCommand(was.Guard)
	}
	return w.unwrapURL(was.Guard)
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
