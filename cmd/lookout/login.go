package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
)

const maxClientKey = 64 << 10

type loginFlags struct {
	login.Request
	configs, allowNet []string
	clientKey         string
	list, noBrowser   bool
}

func newLoginCommand(a *app) *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use:   "login [flags] URL | NAME",
		Short: "Log in to a server, so that Lookout sees its tools",
		Long: `Logs in to an MCP server with OAuth. NAME is an entry of the project's configs, or else of yours.
The other commands then use the login for that very URL, and renew it, with no flag.

A client's secret is read from LOOKOUT_CLIENT_SECRET. Logging in again repeats the flags of the
last time; logout forgets them. LOOKOUT_LOGINS names another folder to keep logins in.`,
		Example: `  lookout login https://mcp.example.com/mcp
  lookout login notes --scope notes:read --no-browser
  lookout login https://mcp.example.com/mcp --client-credentials --client-id ci
  lookout login --list`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case f.list && len(args) == 0:
				return a.listLogins()
			case f.list || len(args) == 0:
				return errors.New("give a server's URL, a config entry's name, or --list alone")
			}
			return a.login(cmd.Context(), f, args[0])
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.list, "list", false, "show the logins that are kept")
	flags.StringSliceVar(&f.Scopes, "scope", nil, "ask for this `SCOPE` in place of those that the server names; repeatable")
	flags.BoolVar(&f.noBrowser, "no-browser", false, "print the address to open, and read the one at which the browser ends")
	flags.StringVar(&f.ClientID, "client-id", "", "log in with the client of this `ID`, which you registered")
	flags.StringVar(&f.clientKey, "client-key", "", "authenticate the client with the private key in this PEM `FILE`")
	flags.BoolVar(&f.ClientCredentials, "client-credentials", false, "log in as the client itself, with no person or browser")
	flags.StringVar(&f.ClientMetadata, "client-metadata", "", "use the client ID metadata document at this `URL`, where those are accepted")
	flags.StringVar(&f.RedirectURL, "redirect-url", "", "the loopback `URL` that the client was registered with (default: a free port)")
	flags.StringVar(&f.Issuer, "issuer", "", "use only the authorization server at this `URL`")
	flags.BoolVar(&f.NoKeyring, "no-keyring", false, "keep the tokens in a file that only you read, as a service needs")
	flags.StringSliceVar(&f.allowNet, "allow-net", nil, "a non-public `CIDR` range that a public server's authorization server may be in")
	registerEntryConfigs(cmd, &f.configs)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) login(ctx context.Context, f loginFlags, target string) (err error) {
	if f.URL, err = loginURL(ctx, target, f.configs); err != nil {
		return err
	}
	if f.Allow, err = netguard.ParseRanges(f.allowNet); err != nil {
		return fmt.Errorf("--allow-net: %w", err)
	}
	if f.clientKey != "" {
		key, err := file.Read(f.clientKey, maxClientKey)
		if err != nil {
			return fmt.Errorf("--client-key: %w", err)
		}
		f.ClientKey = string(key) + "\n" // an empty file is a bad key, not none
	}
	f.ClientSecret = strings.TrimSpace(os.Getenv("LOOKOUT_CLIENT_SECRET"))
	f.Approve = a.approver(f.noBrowser)
	f.Asking = func(asked login.Info) {
		fmt.Fprintf(a.stderr, "Logging in to %s\n  Authorization server: %s\n  Scopes: %s\n", asked.URL, text.Line(asked.Issuer, 200), scopeWords(asked.Scopes))
	}
	store := login.Open()
	result, err := store.Login(ctx, f.Request)
	if err != nil {
		return err
	}
	return a.print(viewOfLogin(result.Info), func(w io.Writer) {
		if list := result.Report.List; list != nil {
			fmt.Fprintf(w, "Logged in to %s, which lists %s.\n", result.URL, text.Count(list.Len(), "tool"))
		} else {
			fmt.Fprintf(w, "Logged in to %s, but it gave no tool list. %s\n", result.URL, whyNoList(result.Report))
		}
		place := "in a file that only you read, in " + store.Dir
		if result.Keyring {
			place = "under the system keyring"
		}
		fmt.Fprintf(w, "The login %s. It is kept %s.\n", loginState(result.Info), place)
	})
}

type loginView struct {
	login.Info
	NeedsLogin bool `json:"needs_login"`
}

func viewOfLogin(info login.Info) loginView { return loginView{info, info.Ended()} }

func (a *app) listLogins() error {
	logins, unread := login.Open().List()
	views := make([]loginView, len(logins))
	for i, info := range logins {
		views[i] = viewOfLogin(info)
	}
	err := a.print(struct {
		Logins []loginView `json:"logins"`
	}{views}, func(w io.Writer) {
		if len(logins) == 0 {
			fmt.Fprintln(w, "There are no logins. Add one with 'lookout login URL'.")
			return
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "SERVER\tLOGIN\tKEPT IN\tSCOPES")
		for _, info := range logins {
			place := "file"
			if info.Keyring {
				place = "keyring"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", text.Escape(info.URL), loginState(info), place, scopeWords(info.Scopes))
		}
		_ = table.Flush()
	})
	return errors.Join(err, unread)
}

func loginState(info login.Info) string {
	switch {
	case info.Ended():
		return "has ended: log in again"
	case info.Renews:
		return "renews itself"
	case info.Expires == nil:
		return "has no stated end"
	}
	return "ends at " + text.Moment(*info.Expires)
}

func scopeWords(scopes []string) string {
	if len(scopes) == 0 {
		return "the server's default"
	}
	return text.Escape(strings.Join(scopes, " "))
}

func newLogoutCommand(a *app) *cobra.Command {
	var configs []string
	cmd := &cobra.Command{
		Use:   "logout [flags] URL | NAME",
		Short: "Forget a login, and have its tokens revoked",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			url, err := loginURL(cmd.Context(), args[0], configs)
			if err != nil {
				return err
			}
			out, err := login.Open().Logout(cmd.Context(), url)
			if err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, "Logged out of %s.\n", out.URL)
			if out.NotRevoked != nil {
				fmt.Fprintf(a.stderr, "The tokens are deleted here, but were not revoked: %v.\n", out.NotRevoked)
			}
			return nil
		},
	}
	registerEntryConfigs(cmd, &configs)
	return cmd
}
