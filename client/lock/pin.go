package lock

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/argon2"

	"github.com/mcplookout/lookout/client/config"
)

// The parameters of Argon2id are part of format 2, so that a lock cannot choose its own cost.
// Of OWASP's equivalent sets this needs the least memory, which counts when eight run at once.
const (
	argonPasses, argonKiB = 5, 7 << 10
	saltSize, digestSize  = 16, 32
)

// The kinds of server.
const (
	kindRemote = "remote"
	kindStdio  = "stdio"
	kindNone   = "none"
)

// pin is an entry as the lock holds it: names that are safe to show, and digests of all of it.
type pin struct {
	Kind string `json:"kind,omitempty"`
	config.Public
	Disabled bool `json:"disabled,omitempty"`
	Guarded  bool `json:"guarded,omitempty"`
	// Digests is nil for a server that is still as format 1 had it.
	Digests *digests `json:"digests,omitempty"`
}

// digests are those of an entry's config.Parts, and empty for an empty part.
type digests struct {
	Address  string `json:"address,omitempty"`
	Command  string `json:"command,omitempty"`
	Settings string `json:"settings,omitempty"`
}

// shownOf returns an entry's pin without its digests.
func shownOf(entry config.Entry) pin {
	shown := pin{Kind: kindNone, Public: entry.Public(), Disabled: entry.Skip != nil && entry.Skip.Reason == config.SkipDisabled}
	shown.Guarded = entry.Guard != nil
	if entry.Remote() {
		shown.Kind = kindRemote
	} else if entry.Command != nil {
		shown.Kind = kindStdio
	}
	return shown
}

// partsOf adds the entry's folder to its commands, since ./server is another program in another folder.
func partsOf(places config.Places, entry config.Entry) config.Parts {
	parts := entry.Parts()
	if dir := entry.File.Dir; parts.Command != "" && dir != "" && dir != places.Project {
		parts.Command += " in " + places.Name(dir)
	}
	return parts
}

// digestsOf mixes in the name, so that a lock does not show which entries share a secret.
func digestsOf(salt []byte, name string, parts config.Parts) *digests {
	digest := func(text string) string {
		if text == "" {
			return ""
		}
		sum := argon2.IDKey(fmt.Appendf(nil, "%d:%s%s", len(name), name, text), salt, argonPasses, argonKiB, 1, digestSize)
		return "argon2id:" + base64.RawURLEncoding.EncodeToString(sum)
	}
	return &digests{digest(parts.Address), digest(parts.Command), digest(parts.Settings)}
}

func (p pin) command() string { return strings.TrimSpace(p.Program + " " + p.Package) }

func (p pin) target() string {
	if p.URL != "" {
		return p.URL
	}
	return p.command()
}

// changesTo says which parts of a locked entry differ in the configs.
func (s *lockedServer) changesTo(w *wanted) []Finding {
	if s.Digests == nil {
		return s.formatOneChangesTo(w)
	}
	was, is := s.pin, w.pin()
	var c changes
	if was.Guarded && !is.Guarded {
		c.add(commandChanged, guardRemoved)
	}
	if !c.compare(addressChanged, "the address changed", was.URL, is.URL) && was.Digests.Address != is.Digests.Address {
		c.add(addressChanged, "the address changed in a part that the lock does not show")
	}
	if !c.compare(commandChanged, "the launch command changed", was.command(), is.command()) && was.Digests.Command != is.Digests.Command {
		c.add(commandChanged, "a command of the entry changed, or its arguments or folder")
	}
	c.compare(settingsChanged, "the entry was switched", switchWord(was.Disabled), switchWord(is.Disabled))
	// What is shown must be true as well, and the same text can mean more to another client.
	if settings, before := was.Digests.Settings != is.Digests.Settings, len(c); settings || before == 0 {
		c.compareNames(was.Public, is.Public)
		c.compare(settingsChanged, "the entry's keys changed", words(was.Keys), words(is.Keys))
		c.compare(settingsChanged, "the entry's kind changed", was.Kind, is.Kind)
		if settings && len(c) == before {
			c.add(settingsChanged, "the value of a header, a variable or another setting changed")
		}
	}
	return append(c, s.projectFileChanges(w)...)
}

// changes are the differences of one entry.
type changes []Finding

func (c *changes) add(rule, message string) { *c = append(*c, Finding{Rule: rule, Message: message}) }

func (c *changes) compare(rule, message, was, is string) (differ bool) {
	if was != is {
		*c = append(*c, Finding{Rule: rule, Message: message, Before: was, After: is})
	}
	return was != is
}

func (c *changes) compareNames(was, is config.Public) {
	c.compare(settingsChanged, "the headers changed", words(was.Headers), words(is.Headers))
	c.compare(settingsChanged, "the command's variables changed", words(was.Env), words(is.Env))
	c.compare(settingsChanged, "the variables and files that the entry reads changed", words(was.Reads), words(is.Reads))
}

func switchWord(disabled bool) string {
	if disabled {
		return "disabled"
	}
	return "enabled"
}

// words quotes as needed, so that different words never give the same line.
func words(all []string) string {
	quoted := slices.Clone(all)
	for i, word := range all {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"") {
			quoted[i] = fmt.Sprintf("%q", word)
		}
	}
	return strings.Join(quoted, " ")
}
