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
	cmd.Flags().StringVar(&f.data, "data", "", "the data `FOLDER`, made on first use (default: lookout in the user's data folder)")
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

// with opens the archive, making it on first use, and closes it after the work.
func (f *archiveFlags) with(ctx context.Context, work func(*archive) error) error {
	dir, err := f.dataDir()
	if err != nil {
		return err
	}
	opened, err := store.Open(ctx, store.Options{Dir: dir, PostgresURL: f.db})
	if err != nil {
		return err
	}
	log, err := ledger.Open(ctx, opened, keysDir(dir), time.Now)
	if err == nil {
		err = work(&archive{Store: opened, ledger: log, dir: dir})
	}
	if closing := opened.Close(); closing != nil {
		return errors.Join(err, fmt.Errorf("closing the archive: %w", closing))
	}
	return err
}

// withExisting is for commands to which a new, empty archive could only mean a mistyped folder.
func (f *archiveFlags) withExisting(ctx context.Context, work func(*archive) error) error {
	dir, err := f.dataDir()
	if err != nil {
		return err
	}
	if f.db == "" && !store.Exists(dir) {
		return fmt.Errorf("there is no archive in %s; name its folder with --data", dir)
	}
	return f.with(ctx, work)
}
