package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/suite"
)

// addVersion gives the root command --version. The suite's digest takes milliseconds to work out,
// so that is left until it is asked for.
func addVersion(root *cobra.Command) {
	version := root.Flags().Bool("version", false, "print the version, the commit and the suite's digest")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*version {
			return cmd.Help()
		}
		commit := "unknown"
		if known := suite.Commit(); known != nil {
			commit = *known
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "lookout %s\ncommit  %s\nsuite   %s\n", suite.BuildVersion(), commit, suite.Digest())
		return err
	}
}
