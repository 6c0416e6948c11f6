package lock

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/text"
)

// The reasons for which a flag would let a server be read.
const (
	commandsNotRun     = "commands_not_run"
	credentialsNotUsed = "credentials_not_used"
	gatedReason        = "credentials_required"
	notPinnedReason    = "not_pinned"
)

const notApproved = "not_approved"

// unreadable lists the reasons that no command of ours gets past.
func unreadable() []string {
	return []string{config.SkipExtension, config.SkipTransport, config.SkipPartial, "config_broken", "config_not_read"}
}

// advise gives each finding of a server that was not compared the commands that would settle it.
// verb is the running command, and locked the server as the lock has it from now on, if it does.
func (p *project) advise(verb string, row *Server, locked *lockedServer) {
	name := text.ShellWord(row.Name)
	var where []string
	if p.Folder != "" {
		where = append(where, text.ShellWord(p.Folder))
	}
	if p.LockPath != "" {
		where = append(where, "--lock", text.ShellWord(p.LockPath))
	}
	if p.User {
		where = append(where, "--user")
	}
	flags := slices.Concat(where, p.flagsToRead(row, locked))
	// An audit reads only what is pinned, with the credentials that the lock was made with.
	if locked == nil || locked.Surface == nil || row.Reason == notPinnedReason || row.unpinned || row.Reason == credentialsNotUsed && len(locked.flagCredentials()) == 0 {
		verb = "lock"
	}
	for i := range row.Findings {
		if f := &row.Findings[i]; f.Rule == notCompared && row.Reason != notApproved {
			f.ExcuseWith = strings.Join(slices.Concat([]string{"lookout lock", name}, where, []string{"--except", notCompared, "--reason TEXT"}), " ")
			if !row.hopeless && !slices.Contains(unreadable(), row.Reason) {
				f.ReadWith = strings.Join(append([]string{"lookout", verb, name}, flags...), " ")
			}
			if row.Reason == loginNeeded || row.Reason == gatedReason && !row.hasCredentials {
				f.ReadWith = "lookout login " + name + " && " + f.ReadWith
			}
		}
	}
}

func (p *project) flagsToRead(row *Server, locked *lockedServer) (flags []string) {
	needsHelper := row.Reason == gatedReason && row.hasHelper || locked != nil && slices.Contains(locked.Credentials, "headersHelper")
	if p.RunCommands || row.Reason == commandsNotRun || needsCommands(row) || needsHelper {
		flags = append(flags, "--run-commands")
	}
	if p.UseCredentials || row.Reason == credentialsNotUsed || row.Reason == gatedReason && row.hasCredentials || locked != nil && len(locked.flagCredentials()) > 0 {
		flags = append(flags, "--use-credentials")
	}
	return flags
}
