package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

func newBackupCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the SQLite archive and the signing keys, even while serving",
		Long: `Writes the archive, as it is at one moment, and the signing keys to one new .tar.gz file.
The file holds the private keys: keep it as secret as they are. 'lookout restore' unpacks it.`,
		Example: "  lookout backup /mnt/backups/lookout-$(date +%F).tar.gz",
		Args:    takes(1, 1),
	}
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "-" {
			return errors.New("a backup cannot go to standard output; name a file")
		}
		// An empty file is what mktemp leaves.
		if info, err := os.Stat(args[0]); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
			return fmt.Errorf("%s exists, and a backup replaces nothing; name a new file", args[0])
		}
		return nil
	}
	return a.onArchive(cmd, store.Copy, func(ctx context.Context, archive *archive, args []string) error {
		summary, err := store.WriteBackup(ctx, archive.Store, archive.dir, args[0])
		if err != nil {
			return err
		}
		if !slices.Contains(summary.Files, store.KeysFolder+"/keys.json") {
			fmt.Fprintf(a.stderr, "lookout: there are no signing keys in %s, so the backup has none\n", keysDir(archive.dir))
		}
		return a.print(summary, func(w io.Writer) {
			fmt.Fprintf(w, "Wrote %s (%s bytes). It holds the private keys: keep it secret.\n", summary.File, text.Number(int(summary.Bytes)))
		})
	})
}

func newRestoreCommand(a *app) *cobra.Command {
	var where archiveFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Unpack a backup into a new data folder",
		Long: `Unpacks a file from 'lookout backup' into a data folder that has no archive and no keys.
Stop 'lookout serve' and move the old folder away first. If its keys folder survived, copy that
over the restored one afterwards, since it knows of later rotations and revocations.

The log goes back to the time of the backup. A monitor that saw a later checkpoint reports a
rollback, and then a fork, until its owner runs 'lookout monitor --accept'. So announce a restore.`,
		Args: takes(1, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := where.dataDir()
		if err != nil {
			return err
		}
		summary, err := store.RestoreBackup(cmd.Context(), args[0], dir)
		if err != nil {
			return err
		}
		return a.print(summary, func(w io.Writer) {
			fmt.Fprintf(w, "Restored into %s. Run 'lookout fsck' before you serve it.\n", dir)
			fmt.Fprintln(w, "Monitors that saw a later checkpoint will report a rollback or a fork: tell their owners.")
		})
	}
	cmd.Flags().StringVar(&where.data, "data", "", "the data `FOLDER` to restore into (default: lookout in the user's data folder)")
	a.jsonFlag(cmd)
	return cmd
}
