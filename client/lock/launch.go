package lock

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/client/config"
)

// launch is how a config reaches a server, without secrets. Headers, Env and Reads hold only names.
type launch struct {
	URL           string   `json:"url,omitempty"`
	Headers       []string `json:"headers,omitempty"`
	HeadersHelper string   `json:"headers_helper,omitempty"`
	Command       []string `json:"command,omitempty"`
	Env           []string `json:"env,omitempty"`
	Reads         []string `json:"reads,omitempty"`
	Dir           string   `json:"cwd,omitempty"`
	Disabled      bool     `json:"disabled,omitempty"`
}

func launchOf(entry config.Entry) launch {
	public := entry.Public()
	l := launch{
		URL: public.URL, HeadersHelper: public.HeadersHelper, Command: public.Command, Env: public.Env, Dir: public.Dir,
		Reads: public.Reads, Disabled: entry.Skip != nil && entry.Skip.Reason == config.SkipDisabled,
	}
	for _, header := range entry.Headers {
		l.Headers = append(l.Headers, strings.ToLower(header.Name))
	}
	slices.Sort(l.Headers)
	l.Headers = slices.Compact(l.Headers)
	return l
}

// target is empty for an entry that leads nowhere.
func (l launch) target() string { return cmp.Or(l.URL, commandLine(l.Command)) }

func (l launch) equal(other launch) bool { return len(l.changesTo(other)) == 0 }

func (l launch) changesTo(after launch) []Finding {
	var findings []Finding
	compare := func(rule, message, was, is string) {
		if was != is {
			findings = append(findings, Finding{Rule: rule, Message: message, Before: was, After: is})
		}
	}
	compare(addressChanged, "the address changed", l.URL, after.URL)
	compare(commandChanged, "the launch command changed", commandLine(l.Command), commandLine(after.Command))
	compare(commandChanged, "the command's folder changed", l.Dir, after.Dir)
	compare(commandChanged, "the command that prints the headers changed", l.HeadersHelper, after.HeadersHelper)
	compare(settingsChanged, "the headers changed", commandLine(l.Headers), commandLine(after.Headers))
	compare(settingsChanged, "the command's variables changed", commandLine(l.Env), commandLine(after.Env))
	compare(settingsChanged, "the variables and files that the entry reads changed", commandLine(l.Reads), commandLine(after.Reads))
	state := map[bool]string{false: "enabled", true: "disabled"}
	compare(settingsChanged, "the entry was switched", state[l.Disabled], state[after.Disabled])
	return findings
}

// commandLine quotes as needed, so that different words never give the same line.
func commandLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}
