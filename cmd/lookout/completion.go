package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/store"
)

const (
	// mostTargets and targetsTimeout keep a press of the tab key quick.
	mostTargets    = 1000
	targetsTimeout = 2 * time.Second
)

// addCompletion adds the completion command, and tells the shells what each argument and each
// flag's value can be. It reads that from the usage lines, where FILE, FOLDER, TARGET and a|b stand.
func addCompletion(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	for _, cmd := range descendants(root) {
		if cmd.Name() == "completion" {
			// Cobra would answer an unknown shell with the help and exit status 0, into the user's file.
			cmd.Use, cmd.Short, cmd.Args = "completion SHELL", "Print the completion script for bash, zsh, fish or powershell", takes(1, 1)
			cmd.RunE = func(_ *cobra.Command, args []string) error {
				return fmt.Errorf("there is no completion for %q; use bash, zsh, fish or powershell", args[0])
			}
		}
		if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = completeArguments
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			// This fails only for a flag whose command has given it a completion of its own.
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return completeValue(cmd, flag, typed)
			})
		})
	}
}

func descendants(cmd *cobra.Command) (all []*cobra.Command) {
	for _, child := range cmd.Commands() {
		all = append(append(all, child), descendants(child)...)
	}
	return all
}

// choicesOf returns the fixed values of a flag, if it has any.
func choicesOf(cmd *cobra.Command, flag *pflag.Flag) []string {
	if placeholder, _ := pflag.UnquoteUsage(flag); strings.Contains(placeholder, "|") {
		return strings.Split(placeholder, "|")
	}
	if flagPath(cmd, flag) == "audit --fail-on" {
		return lock.FailOnChoices()
	}
	choices := map[string]string{
		"diff --fail-on": "breaking",
		"--bazaar":       "coinbase",
		"--format":       "text json markdown sarif",
		"score --list":   "mcp x402 trust",
		"--log-level":    "debug info warn error",
		"--method":       "GET POST",
		"--model":        "grade-1.0 trust-m1",
		"--registry":     "official",
		"--source":       "operator self registry bazaar",
	}
	return strings.Fields(choices[flagPath(cmd, flag)] + choices["--"+flag.Name])
}

func completeValue(cmd *cobra.Command, flag *pflag.Flag, typed string) ([]string, cobra.ShellCompDirective) {
	switch placeholder, _ := pflag.UnquoteUsage(flag); strings.ToUpper(placeholder) {
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "FOLDER":
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	choices := choicesOf(cmd, flag)
	if flag.Value.Type() == "stringSlice" {
		earlier := typed[:strings.LastIndexByte(typed, ',')+1]
		for i := range choices {
			choices[i] = earlier + choices[i]
		}
	}
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) }), cobra.ShellCompDirectiveNoFileComp
}

func completeArguments(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	// What follows a flag in the usage line is that flag's value.
	usage, _, _ := strings.Cut(cmd.Use, " --")
	names := func(placeholder string) bool { return strings.Contains(usage, placeholder) }
	switch {
	case slices.ContainsFunc([]string{"FILE", "CONFIG", "BEFORE"}, names):
		return nil, cobra.ShellCompDirectiveDefault
	case names("TARGET...") || names("TARGET") && len(args) == 0:
		return trackedTargets(cmd, typed), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

// trackedTargets returns the refs that the operator tracks, or none if the archive cannot be read.
func trackedTargets(cmd *cobra.Command, prefix string) []string {
	// Cobra runs no hook for the command that is being completed.
	if flagsFromEnvironment(cmd) != nil {
		return nil
	}
	var where archiveFlags
	where.data, _ = cmd.Flags().GetString("data")
	where.db, _ = cmd.Flags().GetString("db")
	dir, err := where.dataDir()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), targetsTimeout)
	defer cancel()
	refs, _ := store.TrackedRefs(ctx, store.Options{Dir: dir, PostgresURL: where.db}, prefix, mostTargets)
	// A ref can come from an untrusted URL, and the shells' scripts expand what they are offered.
	inert := regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/:-]*$`)
	return slices.DeleteFunc(refs, func(ref string) bool { return !inert.MatchString(ref) })
}
