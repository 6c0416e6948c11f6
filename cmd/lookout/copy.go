package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

type copied struct {
	Rows int64 `json:"rows"`
}

func newCopyCommand(a *app) *cobra.Command {
	var to string
	cmd := &cobra.Command{
		Use:   "copy --to URL",
		Short: "Move a SQLite archive to PostgreSQL",
		Long: `Copies the SQLite archive into an empty PostgreSQL database, in one transaction.

It is refused while 'lookout serve' runs, since what that stored later would be missing.
The SQLite file is left as it is, and the keys stay in the data folder.`,
		Example: "  lookout copy --to postgres://lookout@db.internal/lookout",
		Args:    takes(0, 0),
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flag("db").Value.String() != "" {
			return errors.New("copy reads the SQLite archive in the data folder, so --db must be unset until it is done; to move a PostgreSQL archive, use pg_dump")
		}
		if to == "" {
			return errors.New("name the database with --to postgres://USER@HOST/DATABASE")
		}
		return nil
	}
	cmd.Flags().StringVar(&to, "to", "", "the `URL` of the empty PostgreSQL database")
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, _ []string) error {
		target, err := store.Open(ctx, store.Options{PostgresURL: to})
		if err != nil {
			return err
		}
		defer target.Close()
		advance, finish := a.counter("copying")
		rows, err := archive.CopyTo(ctx, target, advance)
		if finish(); err != nil {
			return err
		}
		return a.print(copied{rows}, func(w io.Writer) {
			fmt.Fprintf(w, "Copied %s rows. From now on add --db with that address; the keys stay in %s.\n", text.Number(int(rows)), keysDir(archive.dir))
		})
	})
}
