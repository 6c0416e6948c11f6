package main

import (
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
	var where archiveFlags
	var to string
	cmd := &cobra.Command{
		Use:   "copy --to URL",
		Short: "Move a SQLite archive to PostgreSQL",
		Long: `Copies the SQLite archive into an empty PostgreSQL database, in one transaction.

Stop 'lookout serve' first: what it stored after the copy began would be missing, and monitors
would see the log go back. The SQLite file is left as it is, and the keys stay in the data folder.`,
		Example: "  lookout copy --to postgres://lookout@db.internal/lookout",
		Args:    takes(0, 0),
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if to == "" {
			return errors.New("name the database with --to postgres://USER@HOST/DATABASE")
		}
		ctx := cmd.Context()
		return where.read(ctx, func(from *archive) error {
			target, err := store.Open(ctx, store.Options{PostgresURL: to})
			if err != nil {
				return err
			}
			defer target.Close()
			bar := a.progress("copying", -1)
			rows, err := from.CopyTo(ctx, target, func(done, total int64) {
				if done == 1 {
					bar.ChangeMax64(total)
				}
				_ = bar.Set64(done)
			})
			if _ = bar.Finish(); err != nil {
				return err
			}
			return a.print(copied{rows}, func(w io.Writer) {
				fmt.Fprintf(w, "Copied %s rows. From now on add --db with that address; the keys stay in %s.\n", text.Number(int(rows)), keysDir(from.dir))
			})
		})
	}
	cmd.Flags().StringVar(&to, "to", "", "the `URL` of the empty PostgreSQL database")
	where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}
