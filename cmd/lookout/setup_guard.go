package main

import (
	"context"
	"errors"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/client/setup"
	"github.com/mcplookout/lookout/internal/text"
)

// setUpGuard wraps or restores a client's entries, and records that in the lock.
func setUpGuard(ctx context.Context, client string, options setup.Options, on bool) (result setup.Result, err error) {
	path := setup.ConfigPath(client, options)
	if path == "" {
		return result, errors.New("only a client with a config can be guarded: claude-code, cursor, vscode, codex, gemini or opencode")
	}
	if options.URL != "" || options.Stdio {
		return result, errors.New("--guard and --no-guard change only the locked entries; add Lookout's own entry in a run without them")
	}
	hasLogin := func(e config.Entry) bool {
		address, _ := config.NewResolver(options.Places, e.File, true).ForNetwork(e.URL)
		tokens, _ := login.Open().Tokens(address) // A login that cannot be read is none.
		return tokens != nil
	}
	tried := false
	edit := func(standings lock.Standings) (err error) {
		result, err = setup.Guard(client, options, setup.Guarding{On: on, Standings: standings, HasLogin: hasLogin})
		tried = true
		return err
	}
	written, err := lock.Rewrap(ctx, lock.Options{Places: options.Places, User: options.User, DryRun: options.DryRun}, path, edit)
	// With no usable lock no guard starts, which is when the entries are most needed back.
	if unusable := err; unusable != nil && !on && !tried && ctx.Err() == nil {
		err = edit(nil)
		result.Notes = append(result.Notes, "The lock was not updated: "+text.Escape(unusable.Error())+".")
	}
	if written {
		result.Files = append(result.Files, setup.Edit{File: lock.LockName, Holds: "pinned entries", Action: setup.Updated, Removed: []string{}, Added: []string{}})
	}
	return result, err
}
