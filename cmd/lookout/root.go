package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "lookout",
		Short: "Look before you connect to an MCP server or pay an x402 endpoint",
		Long: `Lookout records what MCP servers and x402 endpoints show, signs it, and says what changed.

To begin, run 'lookout serve', or 'lookout check URL' to probe a server once.
Every flag can be set in the environment: --host-gap is LOOKOUT_HOST_GAP, or for serve alone
LOOKOUT_SERVE_HOST_GAP.
Exit status: 0 fine, 1 a finding, 2 could not do the job.`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Name() == cobra.ShellCompRequestCmd {
				cmd.Root().SetErr(io.Discard) // PowerShell lets cobra's debugging line through
			}
			if err := flagsFromEnvironment(cmd); err != nil {
				return err
			}
			return trustNamedAuthorities(cmd)
		},
	}
	addVersion(root)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})

	addGroup(root, "Look now", newCheckCommand(a), newDiffCommand(a), newLoginCommand(a), newLogoutCommand(a))
	addGroup(root, "Guard a project", newLockCommand(a), newAuditCommand(a), newGuardCommand(a), newHookCommand(a), newSetupCommand(a))
	addGroup(root, "Run an observatory", newServeCommand(a), newTrackCommand(a), newUntrackCommand(a), newListCommand(a),
		newRunCommand(a), newApproveCommand(a), newSyncCommand(a), newCorrectCommand(a), newTokenCommand(a))
	addGroup(root, "Ask the archive", newReportCommand(a), newHistoryCommand(a), newSearchCommand(a), newAttestationCommand(a), newScoreCommand(a),
		newBacktestCommand(a))
	addGroup(root, "Verify", newVerifyCommand(a), newKeysCommand(a), newMonitorCommand(a))
	addGroup(root, "Look after the archive", newFsckCommand(a), newPruneCommand(a), newForgetCommand(a),
		newBackupCommand(a), newRestoreCommand(a), newCopyCommand(a))
	addAuthorityFlag(root)
	addCompletion(root)
	refuseUnknownHelpTopics(root)
	return root
}

// refuseUnknownHelpTopics makes "help NONSENSE" an error, which cobra answers with exit status 0.
func refuseUnknownHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// takes checks the number of arguments, and answers a wrong one with the command's usage.
// A negative most means no upper limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("too many arguments; usage: %s", cmd.UseLine())
		}
		return nil
	}
}
