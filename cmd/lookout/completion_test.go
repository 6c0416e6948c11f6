package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestTheHelpNamesEachChoiceThatIsOffered(t *testing.T) {
	eachFlag(func(cmd *cobra.Command, flag *pflag.Flag) {
		for _, choice := range choicesOf(cmd, flag) {
			if !strings.Contains(flag.Usage, choice) {
				t.Errorf("%s completes to %q, which its help does not name: %s", flagPath(cmd, flag), choice, flag.Usage)
			}
		}
	})
}
