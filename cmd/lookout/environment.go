package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// namesakes are the flags whose name means something else to another command. They do not read
// the short variable: LOOKOUT_BUNDLE, set for verify, must not make attestation overwrite that file.
var namesakes = []string{
	"approve --dry-run",
	"attestation --bundle",
	"backtest --from",
	"check --allow-net",
	"correct --evidence",
	"forget --yes",
	"guard --lock",
	"guard --transport",
	"guard --url",
	"history --cursor",
	"history --run-id",
	"list --all",
	"lock --dry-run",
	"lock --tool",
	"lock --x402",
	"login --allow-net",
	"login --config",
	"login --list",
	"logout --config",
	"prune --yes",
	"serve --config",
	"setup --stdio",
	"setup --user",
	"track --env",
	"track --header",
	"track --no-login",
}

// flagPath names a flag with its command, as in "keys rotate --data".
func flagPath(cmd *cobra.Command, flag *pflag.Flag) string {
	return strings.TrimPrefix(cmd.CommandPath(), "lookout ") + " --" + flag.Name
}

// variablesOf returns the variables that can set a flag, the stronger first: one for this command
// alone, and one for every command with that flag.
func variablesOf(cmd *cobra.Command, flag *pflag.Flag) []string {
	if flag.Name == "help" || flag.Name == "version" {
		return nil
	}
	variable := func(words string) string {
		return "LOOKOUT_" + strings.ToUpper(strings.NewReplacer(" --", "_", " ", "_", "-", "_").Replace(words))
	}
	path := flagPath(cmd, flag)
	if slices.Contains(namesakes, path) {
		return []string{variable(path)}
	}
	return []string{variable(path), variable(flag.Name)}
}

// setByAnnotation marks a flag with the variable that set it.
const setByAnnotation = "set-by"

// flagsFromEnvironment fills each flag that was not typed from its variables.
func flagsFromEnvironment(cmd *cobra.Command) error {
	var problems []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		for _, name := range variablesOf(cmd, flag) {
			value := os.Getenv(name)
			if flag.Changed || value == "" {
				continue
			}
			if err := cmd.Flags().Set(flag.Name, value); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", name, err))
				return
			}
			problems = append(problems, cmd.Flags().SetAnnotation(flag.Name, setByAnnotation, []string{name}))
		}
	})
	return errors.Join(problems...)
}

// blameEnvironment adds to an error which variable set each flag, or gave each value, that it
// names. Without that, the user is told off for something that they did not type.
func blameEnvironment(cmd *cobra.Command, err error) error {
	message := err.Error()
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" \n:;,'=", r) })
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		named := slices.Contains(words, "--"+flag.Name) || strings.Contains(message, fmt.Sprintf("%q", strings.Trim(flag.Value.String(), "[]")))
		if variable := flag.Annotations[setByAnnotation]; named && variable != nil {
			err = fmt.Errorf("%w (%s sets --%s)", err, variable[0], flag.Name)
		}
	})
	return err
}
