package probe

import (
	"os/exec"
	"strings"
)

// Launcher prepares one start of a stdio server, in place of running Options.Command as a plain
// child. A run may start its server more than once.
type Launcher func() (*Launch, error)

// Launch is a process that has not been started. The probe connects its standard streams, starts it
// in a process group of its own, and ends that group.
type Launch struct {
	Cmd *exec.Cmd
	// Started, if set, is called once the process runs.
	Started func()
	// Ended, if set, is called once it has gone or has failed to start. What it returns is added to
	// the server's standard error, such as the limit for which it was stopped.
	Ended func() string
	// Paths, if set, rewrites what the server prints, to take out folders that differ on each start.
	Paths *strings.Replacer
}

func (o Options) launch() (*Launch, error) {
	if o.Launcher != nil {
		return o.Launcher()
	}
	return plainLaunch(o)
}

func (l *Launch) end() string {
	if l.Ended == nil {
		return ""
	}
	return l.Ended()
}

func (l *Launch) rewrite(output []byte) []byte {
	if l.Paths == nil {
		return output
	}
	return []byte(l.Paths.Replace(string(output)))
}
