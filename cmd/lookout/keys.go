package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
)

func newKeysCommand(a *app) *cobra.Command {
	var where archiveFlags
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Print the public key document; rotate or revoke a key",
		Long: `Prints the key document, which is all that 'lookout verify' needs to know of this observatory.
It is always JSON, and holds nothing secret.`,
		Example: "  lookout keys > keys.json",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := where.dataDir()
		if err != nil {
			return err
		}
		document, err := ring.Open(keysDir(dir)).Document()
		if errors.Is(err, ring.ErrMissing) {
			// Only the archive can tell a first use from a lost ring.
			err = where.with(cmd.Context(), func(archive *archive) (err error) {
				document, err = archive.ledger.Ring.Document()
				return err
			})
		}
		if errors.Is(err, ring.ErrMissing) || errors.Is(err, ring.ErrUnreadable) && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("%w; restore the keys folder, or make a new key with 'lookout keys rotate'", err)
		} else if err != nil {
			return err
		}
		return a.printJSON(document)
	}
	where.register(cmd)
	a.jsonFlag(cmd)

	cmd.AddCommand(changingKeys(a, &cobra.Command{
		Use:   "rotate",
		Short: "Retire the signing key and make a new one",
		Long: `Makes a new signing key, which running processes use at once. What the old key signed stays valid.
The old key signs a handover to the new one, so monitors follow the change.

This is also the way to sign again when the key is lost. Monitors then report a swapped key.`,
		Args: takes(0, 0),
	}, func(ring *ring.Ring, _ []string) (ring.Change, error) { return ring.Rotate(time.Now()) }))

	cmd.AddCommand(changingKeys(a, &cobra.Command{
		Use:   "revoke ID",
		Short: "Withdraw everything that a key has signed",
		Long: `Marks a key as revoked, for when it may have been stolen. Nothing that it ever signed verifies
afterwards, and this cannot be undone. If it is the active key, a new one takes its place.`,
		Args: takes(1, 1),
	}, func(ring *ring.Ring, args []string) (ring.Change, error) {
		return ring.Revoke(strings.ToLower(strings.TrimSpace(args[0])), time.Now())
	}))
	return cmd
}

// changingKeys changes the ring before it opens the archive, so that a key can be revoked while the database is away.
func changingKeys(a *app, cmd *cobra.Command, change func(*ring.Ring, []string) (ring.Change, error)) *cobra.Command {
	var where archiveFlags
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := where.dataDir()
		if err != nil {
			return err
		}
		hasArchive := where.db != "" || store.Exists(dir)
		if _, err := os.Stat(keysDir(dir)); errors.Is(err, os.ErrNotExist) && !hasArchive {
			return where.noArchive(dir)
		}
		changed, err := change(ring.Open(keysDir(dir)), args)
		if err != nil {
			return err
		}
		if err := a.print(changed, func(w io.Writer) { printKeyChange(w, changed) }); err != nil || !hasArchive {
			return err
		}
		if err := adoptKeys(cmd.Context(), &where, changed); err != nil {
			return fmt.Errorf("the key ring is changed, but the log's checkpoint was not signed again: %w", err)
		}
		return nil
	}
	where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func adoptKeys(ctx context.Context, where *archiveFlags, changed ring.Change) error {
	return where.with(ctx, func(archive *archive) error {
		if changed.Added != nil {
			if err := archive.ledger.Adopt(ctx, changed.Added.ID); err != nil {
				return err
			}
		}
		return archive.ledger.Advance(ctx)
	})
}

func printKeyChange(w io.Writer, change ring.Change) {
	if change.Revoked != nil {
		fmt.Fprintf(w, "Key %s is revoked. Nothing that it signed verifies any more.\n", change.Revoked.ID)
	} else if change.Retired != nil {
		fmt.Fprintf(w, "Key %s is retired. What it signed stays valid.\n", change.Retired.ID)
	}
	if change.Added == nil {
		return
	}
	fmt.Fprintf(w, "Key %s signs from now on. Back up the keys folder.\n", change.Added.ID)
	switch {
	case change.HandedOver:
	case change.Retired != nil:
		fmt.Fprintln(w, "The old private key could not be read, so it signed no handover: monitors will report a swapped key.")
	default:
		fmt.Fprintln(w, "This is a new key ring. Earlier runs verify only with the old key document, and monitors will report a swapped key.")
	}
}
