package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/guard"
)

func newGuardCommand(a *app) *cobra.Command {
	var (
		options           guard.Options
		headers           []string
		bearer, transport string
	)
	cmd := &cobra.Command{
		Use:   "guard NAME (-- COMMAND... | --url URL)",
		Short: "Stand in for a locked server, and withhold what differs from the lock",
		Long: `A stdio MCP server that relays to the locked server NAME. A tool, prompt or resource template that is new
or differs from lookout.lock is left out of its list, and a call to it is refused. A package runs from the locked tree.
'lookout audit NAME' shows what was withheld, and 'lookout lock NAME' accepts it.

A client starts this command; 'lookout setup CLIENT --guard' writes it into the client's config.`,
		Example: `  lookout guard memory -- npx -y @modelcontextprotocol/server-memory
  lookout guard notes --url https://notes.example.com/mcp --header-env Authorization=NOTES_AUTH`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options.Name, options.Command = args[0], args[1:]
			if (len(args) > 1) == (options.URL != "") || len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
				return errors.New("give a name, and then either -- and a command, or --url; usage: " + cmd.UseLine())
			}
			// A client keeps a guard for each server, all day.
			defer time.AfterFunc(time.Second, debug.FreeOSMemory).Stop() // what reading the lock took
			debug.SetGCPercent(50)
			options.In, options.Out, options.Log, options.SSE = a.stdin, a.stdout, a.stderr, transport == "sse"
			options.Packages = &packages.Store{Progress: func(step string) { fmt.Fprintln(a.stderr, "lookout:", step) }}
			if options.Places, err = config.Here("."); err == nil && options.URL != "" {
				err = guardCredentials(&options, headers, bearer)
			}
			if err != nil {
				return guard.Refuse(cmd.Context(), options, err)
			}
			return guard.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.LockPath, "lock", "", "the lock `FILE` (default: the project's)")
	flags.StringVar(&options.URL, "url", "", "the `URL` of a remote server")
	flags.StringArrayVar(&headers, "header-env", nil, "send the header whose value is in a variable, as `HEADER=VARIABLE`; repeatable")
	flags.StringVar(&bearer, "bearer-env", "", "send the token in this `VARIABLE`")
	flags.StringVar(&transport, "transport", "", "the remote entry's `TYPE`; with sse, Streamable HTTP is not tried first")
	return cmd
}

func guardCredentials(options *guard.Options, headers []string, bearer string) error {
	options.Header = http.Header{}
	set := func(header, prefix, variable string) error {
		value, found := os.LookupEnv(variable)
		if !found {
			return fmt.Errorf("the variable for its header %s is not set", header)
		}
		options.Header.Set(header, prefix+value)
		options.Secrets = append(options.Secrets, prefix+value)
		return nil
	}
	var problems []error
	for _, pair := range headers {
		header, variable, _ := strings.Cut(pair, "=")
		problems = append(problems, set(header, "", variable))
	}
	if bearer != "" {
		problems = append(problems, set("Authorization", "Bearer ", bearer))
	}
	if options.Header.Get("Authorization") == "" {
		tokens, err := login.Open().Tokens(options.URL)
		if problems = append(problems, err); tokens != nil {
			options.Tokens = tokens
		}
	}
	return errors.Join(problems...)
}
