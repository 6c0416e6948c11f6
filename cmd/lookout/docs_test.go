package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestDocsOfCommands(t *testing.T) {
	root := newRootCommand(&app{})
	var contents, sections strings.Builder
	for _, group := range root.Groups() {
		var links []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				links = append(links, fmt.Sprintf("[`%s`](#lookout-%[1]s)", cmd.Name()))
				describeCommand(&sections, cmd)
			}
		}
		fmt.Fprintf(&contents, "- %s %s\n", group.Title, strings.Join(links, ", "))
	}
	testbed.GeneratedPage(t, "commands.md", "Commands and flags", "```text\n"+root.Long+"\n```\n\n"+contents.String()+sections.String())
}

func describeCommand(b *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(b, "\n## `%s`\n\n%s.\n\n```text\n%s\n", cmd.CommandPath(), cmd.Short, cmd.UseLine())
	for _, text := range []string{cmd.Long, cmd.Example} {
		if text != "" {
			fmt.Fprintf(b, "\n%s\n", text)
		}
	}
	b.WriteString("```\n")
	if cmd.HasAvailableFlags() {
		b.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	}
	cell := strings.NewReplacer("|", `\|`, "<", `\<`).Replace
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		placeholder, usage := pflag.UnquoteUsage(flag)
		if flag.Shorthand != "" {
			usage += "; also `-" + flag.Shorthand + "`"
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			usage += " (default `" + strings.Trim(flag.DefValue, "[]") + "`)"
		}
		if variables := variablesOf(cmd, flag); len(variables) == 1 {
			usage += "; its only variable is `" + variables[0] + "`"
		}
		fmt.Fprintf(b, "| `%s` | %s |\n", cell(strings.TrimSpace("--"+flag.Name+" "+placeholder)), cell(usage))
	})
	for _, sub := range cmd.Commands() {
		describeCommand(b, sub)
	}
}
