package main

import (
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
	var where archiveFlags
	add := func(use, short string, arguments int, run func(*cobra.Command, []string) error) {
		sub := &cobra.Command{Use: use, Short: short, Args: takes(arguments, arguments), RunE: run}
		where.register(sub)
		a.jsonFlag(sub)
		cmd.AddCommand(sub)
	}
	add("create NAME", "Make a token, and print it once", 1, func(cmd *cobra.Command, args []string) error {
		if !regexp.MustCompile(`^[\w.@/-]{1,64}$`).MatchString(args[0]) {
			return errors.New("a token's name has up to 64 letters, digits, dots, hyphens, underscores, slashes and @")
		}
		return where.create(cmd.Context(), func(archive *archive) error { return a.createToken(cmd, archive, args[0]) })
	})
	add("list", "List the tokens' names", 0, func(cmd *cobra.Command, _ []string) error {
		return where.read(cmd.Context(), func(archive *archive) error { return a.listTokens(cmd, archive) })
	})
	add("revoke NAME", "End a token at once", 1, func(cmd *cobra.Command, args []string) error {
		return where.with(cmd.Context(), func(archive *archive) error {
			if err := archive.Tokens.Revoke(cmd.Context(), args[0]); errors.Is(err, store.ErrNotFound) {
				return errors.New("there is no token of that name; see 'lookout token list'")
			} else if err != nil {
				return err
			}
			return a.print(map[string]string{"revoked": args[0]}, func(w io.Writer) { fmt.Fprintf(w, "Revoked %s.\n", args[0]) })
		})
	})
	return cmd
}

func (a *app) createToken(cmd *cobra.Command, archive *archive, name string) error {
	token := store.Token{Name: name, CreatedAt: time.Now().UTC().Truncate(time.Second)}
	secret, err := archive.Tokens.Create(cmd.Context(), token)
	if errors.Is(err, store.ErrTokenExists) {
		return fmt.Errorf("there is a token named %s; revoke it first, or choose another name", name)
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

func (a *app) listTokens(cmd *cobra.Command, archive *archive) error {
	tokens, err := archive.Tokens.List(cmd.Context())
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
