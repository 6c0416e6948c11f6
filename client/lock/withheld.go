package lock

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/toolset"
)

// InstructionsPart stands for the instructions in Withheld.Keep.
const InstructionsPart toolset.Part = "instructions"

const maxWithheld = 16 << 20

// Withheld is a folder of the user's cache with what guards last withheld of one server. Each
// handshake and part has a file, so that several guards need no lock.
type Withheld string

// cachePath is "" for a user who has no cache.
func cachePath(places config.Places, kind string, key ...any) string {
	dir := places.Getenv("LOOKOUT_CACHE")
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(cache, "lookout")
	}
	return pathFor(dir, kind, key...)
}

func pathFor(dir, kind string, key ...any) string {
	text, _ := json.Marshal(key) // The keys are plain data.
	return filepath.Join(dir, "guard", kind, strings.TrimPrefix(canon.Digest(text), "sha256:"))
}

func writePrivate(path string, data []byte) error {
	if path == "" {
		return errors.New("there is no home folder; set HOME")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return file.Write(path, data, 0o600)
}

// withheldOf differs for each release, since what one showed says nothing of the next.
func (p *project) withheldOf(locked *lockedServer) Withheld {
	path, _ := filepath.Abs(p.lockPath())
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	release := ""
	if locked.Resolved != nil && locked.Kind != kindRemote { // A bridge's release has no tools of its own.
		release = locked.Resolved.Digest
	}
	if p.Places.Home == "" {
		return ""
	}
	// Only the home counts: Codex and others do not give a guard the variables that name a cache.
	return Withheld(pathFor(filepath.Join(p.Places.Home, ".cache", "lookout"), "withheld", path, locked.Name, locked.target(), release))
}

func (w Withheld) path(h toolset.Handshake, part toolset.Part) string {
	if w == "" {
		return ""
	}
	return filepath.Join(string(w), string(h)+"-"+string(part)+".json")
}

// Keep replaces what is kept of one part with what Judge or Instructions gave as compared.
func (w Withheld) Keep(h toolset.Handshake, part toolset.Part, compared []json.RawMessage) error {
	if len(compared) == 0 {
		if err := os.Remove(w.path(h, part)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	text, err := json.Marshal(compared)
	if err == nil && len(text) > maxWithheld {
		err = fmt.Errorf("it is over the limit of %d MiB", maxWithheld>>20)
	}
	if err != nil {
		return err
	}
	return writePrivate(w.path(h, part), text)
}

// unapproved returns what is kept and still does not pass: as findings, and as one view for each handshake.
func (w Withheld) unapproved(a *Approval) (findings []Finding, views []surface) {
	if !exists(string(w)) {
		return nil, nil
	}
	for _, h := range []toolset.Handshake{toolset.Modern, toolset.Legacy} {
		view, before := map[string]json.RawMessage{"tools": json.RawMessage("[]")}, len(findings)
		for _, part := range []toolset.Part{InstructionsPart, toolset.Tools, toolset.Prompts, toolset.Templates} {
			var kept []json.RawMessage
			text, _ := file.Read(w.path(h, part), maxWithheld)
			_ = json.Unmarshal(text, &kept) // A guard writes again what is lost.
			kept = slices.DeleteFunc(kept, func(entry json.RawMessage) (passes bool) {
				var found []Finding
				if value, _ := canon.Parse(entry); part == InstructionsPart {
					found, passes = a.instructionFindings(h, value.Text())
				} else {
					found, passes = a.entryFindings(h, part, value.Get("name").Text(), entry)
				}
				if !passes {
					findings = append(findings, found...)
				}
				return passes || found == nil
			})
			if len(kept) > 0 && part == InstructionsPart {
				view[string(part)] = kept[0]
			} else if len(kept) > 0 {
				view[part.Key()], _ = json.Marshal(kept)
			}
		}
		text, _ := json.Marshal(view)
		if list, err := listOf(text); err == nil && len(findings) > before {
			pinned, _ := list.Pinned() // listOf gives the same error.
			views = append(views, pinned)
		}
	}
	return findings, slices.CompactFunc(views, func(a, b surface) bool { return bytes.Equal(a, b) })
}

// addWithheld adds findings to a row, or marks those that it has from its own reading.
func (s *Server) addWithheld(findings []Finding) {
	for _, f := range findings {
		at := slices.IndexFunc(s.Findings, func(other Finding) bool {
			a, b := f.Change, other.Change
			return b != nil && a.Kind == b.Kind && a.Part == b.Part && a.Tool == b.Tool && a.Path == b.Path && bytes.Equal(a.After, b.After)
		})
		if at < 0 {
			at, s.Findings = len(s.Findings), append(s.Findings, f)
		}
		if f := &s.Findings[at]; !f.Withheld {
			f.Withheld, f.Message = true, f.Message+" (withheld by the guard)"
			f.Change.Summary = f.Message
		}
	}
}

func (p *project) auditWithheld(row *Server, pair *pair) {
	if pair.wanted == nil || pair.locked == nil || !exists(string(p.withheldOf(pair.locked))) {
		return
	}
	if findings, _ := p.withheldOf(pair.locked).unapproved(p.approval(pair.locked, valuesOf(pair.wanted, nil))); len(findings) > 0 {
		row.addWithheld(findings)
		row.Status = Changed
	}
}

// lockViews keeps the further views of a server while it shows what it did, and adds what the guard
// withheld if the server was named. An entry's next state replaces all that was approved before.
func (p *project) lockViews(row *Server, pair *pair, next *lockedServer, named bool) {
	locked := pair.locked
	if locked == nil || p.withheldOf(locked) != p.withheldOf(next) {
		return
	}
	if !slices.ContainsFunc(row.Findings, func(f Finding) bool { return f.Change != nil && f.answersTo(onChange) }) {
		next.Views = slices.Clone(locked.Views)
	}
	if !named {
		return
	}
	kept := p.withheldOf(locked)
	if findings, views := kept.unapproved(p.approval(next, valuesOf(pair.wanted, nil))); len(views) > 0 {
		row.addWithheld(findings)
		row.Status, next.Views = Updated, append(next.Views, views...)
	}
	p.accepted.Store(kept, true)
}

// forgetAccepted keeps a later `lock NAME` from accepting again what has since been replaced.
func (p *project) forgetAccepted() {
	p.accepted.Range(func(kept, _ any) bool {
		if !p.DryRun {
			_ = os.RemoveAll(string(kept.(Withheld))) // What stays is approved, and so shows nowhere.
		}
		return true
	})
}
