package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/store"
)

func newTokenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke the tokens that show what is private",
		Long: `A token's holder sees all that the operator does. Send it as 'Authorization: Bearer TOKEN' to /mcp
and the API, or paste it at /sign-in. Only its hash is stored.`,
		Example: "  lookout token create ci\n  lookout token revoke ci",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	create := &cobra.Command{Use: "create NAME", Short: "Make a token, and print it once", Args: takes(1, 1)}
	create.PreRunE = func(_ *cobra.Command, args []string) error {
		if !regexp.MustCompile(`^[\w.@/-]{1,64}$`).MatchString(args[0]) {
			return errors.New("a token's name has up to 64 letters, digits, dots, hyphens, underscores, slashes and @")
		}
		return nil
	}
	cmd.AddCommand(
		a.onArchive(create, store.Create, a.createToken),
		a.onArchive(&cobra.Command{Use: "list", Short: "List the tokens' names", Args: takes(0, 0)}, store.Read, a.listTokens),
		a.onArchive(&cobra.Command{Use: "revoke NAME", Short: "End a token at once", Args: takes(1, 1)}, store.Write, a.revokeToken))
	return cmd
}

func (a *app) revokeToken(ctx context.Context, archive *archive, args []string) error {
	if err := archive.Tokens.Revoke(ctx, args[0]); errors.Is(err, store.ErrNotFound) {
		return errors.New("there is no token of that name; see 'lookout token list'")
	} else if err != nil {
		return err
	}
	return a.print(map[string]string{"revoked": args[0]}, func(w io.Writer) { fmt.Fprintf(w, "Revoked %s.\n", args[0]) })
}

func (a *app) createToken(ctx context.Context, archive *archive, args []string) error {
	token := store.Token{Name: args[0], CreatedAt: time.Now().UTC().Truncate(time.Second)}
	secret, err := archive.Tokens.Create(ctx, token)
	if errors.Is(err, store.ErrTokenExists) {
		return fmt.Errorf("there is a token named %s; revoke it first, or choose another name", token.Name)
	} else if err != nil {
		return err
	}
	return a.print(struct {
		store.Token
		Secret string `json:"token"`
	}{token, secret}, func(w io.Writer) {
		fmt.Fprintln(w, secret)
		fmt.Fprintf(a.stderr, "Keep it: it is not shown again. It opens what is private in the archive in %s.\n", archive.dir)
	})
}

func (a *app) listTokens(ctx context.Context, archive *archive, _ []string) error {
	tokens, err := archive.Tokens.List(ctx)
	if err != nil {
		return err
	}
	return a.print(map[string][]store.Token{"tokens": append([]store.Token{}, tokens...)}, func(w io.Writer) {
		if len(tokens) == 0 {
			fmt.Fprintln(w, "There is no token. Make one with 'lookout token create NAME'.")
			return
		}
		table := [][]term.Span{{term.Faint.Of("NAME"), term.Faint.Of("CREATED (UTC)")}}
		for _, token := range tokens {
			table = append(table, []term.Span{term.Strong.Of(token.Name), term.Plain.Of(token.CreatedAt.Format("2006-01-02 15:04"))})
		}
		term.New(w).Table(table...)
	})
}
