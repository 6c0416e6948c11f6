package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// archiveFlags say where the archive is.
type archiveFlags struct{ data, db string }

func (f *archiveFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.data, "data", "", "the data `FOLDER` (default: lookout in the user's data folder)")
	cmd.Flags().StringVar(&f.db, "db", "", "keep the archive in PostgreSQL at this `URL`; the keys stay in the data folder")
}

// archive is the open archive with its keys.
type archive struct {
	*store.Store
	ledger ledger.Log
	dir    string
}

// dataDir is the folder that was named, or the usual one for this system.
func (f *archiveFlags) dataDir() (string, error) {
	if f.data != "" {
		return f.data, nil
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "lookout"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("cannot find your data folder: %w; name one with --data", err)
	}
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join(home, "Library", "Application Support", "lookout"), nil
	case "windows":
		return filepath.Join(home, "AppData", "Local", "lookout"), nil
	}
	return filepath.Join(home, ".local", "share", "lookout"), nil
}

func keysDir(dataDir string) string { return filepath.Join(dataDir, store.KeysFolder) }

// archiveWork is what a command does with the open archive.
type archiveWork func(ctx context.Context, archive *archive, args []string) error

// onArchive makes cmd do its work on the archive, and gives it the flags for that and --json.
// What can be refused without an archive goes in its PreRunE.
func (a *app) onArchive(cmd *cobra.Command, access store.Access, work archiveWork) *cobra.Command {
	var where archiveFlags
	where.register(cmd)
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.open(cmd.Context(), access, func(archive *archive) error { return work(cmd.Context(), archive, args) })
	}
	return cmd
}

// with opens the archive, which must exist, and closes it after the work.
func (f *archiveFlags) with(ctx context.Context, work func(*archive) error) error {
	return f.open(ctx, store.Write, work)
}

// create is with for the commands that make an archive on first use.
func (f *archiveFlags) create(ctx context.Context, work func(*archive) error) error {
	return f.open(ctx, store.Create, work)
}

// read is with for the commands that work on a full disk.
func (f *archiveFlags) read(ctx context.Context, work func(*archive) error) error {
	return f.open(ctx, store.Read, work)
}

func (f *archiveFlags) open(ctx context.Context, access store.Access, work func(*archive) error) error {
	dir, err := f.dataDir()
	if err != nil {
		return err
	}
	opened, err := store.Open(ctx, store.Options{Dir: dir, PostgresURL: f.db, Access: access})
	if errors.Is(err, store.ErrNoArchive) {
		return f.noArchive(dir)
	}
	if err != nil {
		return err
	}
	log, err := ledger.Open(ctx, opened, keysDir(dir), time.Now)
	if err == nil {
		err = trustKeptAuthorities(ctx, opened.Settings)
	}
	if err == nil {
		err = work(&archive{Store: opened, ledger: log, dir: dir})
	}
	if closing := opened.Close(); closing != nil {
		return errors.Join(err, fmt.Errorf("closing the archive: %w", closing))
	}
	return err
}

func (f *archiveFlags) noArchive(dir string) error {
	place, flag := dir, "--data"
	if f.db != "" {
		place, flag = "that database", "--db"
	}
	return fmt.Errorf("%w in %s; name yours with %s, or start one with 'lookout track', 'sync' or 'serve'", store.ErrNoArchive, place, flag)
}
