package main

import (
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func eachFlag(visit func(*cobra.Command, *pflag.Flag)) {
	for _, cmd := range descendants(newRootCommand(&app{})) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { visit(cmd, flag) })
	}
}

func TestEachVariableHasOneMeaning(t *testing.T) {
	// Each command words these in its own way, and means the same.
	alike := []string{"data", "fail-on", "keys", "limit", "method", "profile", "x402"}
	first, paths := map[string]*pflag.Flag{}, []string{}
	eachFlag(func(cmd *cobra.Command, flag *pflag.Flag) {
		paths = append(paths, flagPath(cmd, flag))
		for _, name := range variablesOf(cmd, flag) {
			other, taken := first[name]
			if !taken {
				first[name] = flag
				continue
			}
			if other.Name != flag.Name || other.Usage != flag.Usage && !slices.Contains(alike, flag.Name) {
				t.Errorf("%s sets %s (%s), and also --%s (%s); add the newer one to namesakes", name, flagPath(cmd, flag), flag.Usage, other.Name, other.Usage)
			}
		}
	})
	for _, path := range namesakes {
		if !slices.Contains(paths, path) {
			t.Errorf("there is no %s", path)
		}
	}
}
