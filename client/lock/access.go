package lock

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe"
)

const (
	helperTimeout   = 10 * time.Second
	maxHelperOutput = 64 << 10

	unusableEntry = "unusable_entry"
)

// consent is what may be done for an entry besides asking its address, as written, for its tools.
type consent struct {
	commands, credentials bool
	// sandbox lets a command start there. auditing keeps commands from running a package that has changed,
	// and has one that was locked outside the sandbox read again.
	sandbox, auditing bool
	// only, if set, limits the headers and variables to those with which the lock was made.
	only []string
	// login needs no flag, since its token goes only to the URL that the user logged in to.
	login bool
}

func (c consent) covers(name string) bool {
	return c.credentials && (c.only == nil || slices.Contains(c.only, name))
}

// obstacle is why a server was not read.
type obstacle struct {
	reason, message string
	// idle is set when there is nothing to read: no client has a server for the entry, or it was not asked for.
	idle bool
	// hopeless is set when no command of ours would read it.
	hopeless bool
}

// access is a way to one server, within the consent.
type access struct {
	options probe.Options
	// credentials names what needed consent, and withheld what had to be left out.
	credentials, withheld []string
	// hopeless counts those of withheld that no flag or variable would fill.
	hopeless int
	// values are kept out of all that is said of the server.
	values *redact.Values

	resolver *config.Resolver
}

func (p *project) access(ctx context.Context, w *wanted, may consent) (*access, *obstacle) {
	entry := w.entry
	switch {
	case entry.Skip != nil:
		return nil, &obstacle{reason: entry.Skip.Reason, message: entry.Skip.Message, idle: !entry.Live()}
	case entry.IsLookout():
		return nil, &obstacle{reason: "own_entry", message: "it is Lookout itself", idle: true}
	case !entry.Remote() && !may.commands:
		return nil, &obstacle{reason: commandsNotRun, message: "commands run only with --run-commands"}
	}
	a := &access{resolver: config.NewResolver(p.Places, entry.File, may.credentials)}
	var err error
	if entry.Remote() {
		err = a.remote(entry, may)
	} else {
		err = a.local(entry, may)
	}
	if unresolved, ok := errors.AsType[*config.UnresolvedError](err); ok && unresolved.NeedsConsent {
		return nil, &obstacle{reason: credentialsNotUsed, message: unresolved.Reference + " is read only with --use-credentials"}
	} else if ok {
		return nil, &obstacle{reason: "unresolved_variable", message: err.Error(), hopeless: unresolved.Hopeless}
	} else if err != nil {
		return nil, &obstacle{reason: unusableEntry, message: err.Error()}
	}
	if entry.HeadersHelper != "" && may.commands && may.covers("headersHelper") {
		if err := a.runHelper(ctx, entry.HeadersHelper, cmp.Or(entry.File.Dir, p.Places.Project)); err != nil {
			return nil, &obstacle{reason: "headers_helper_failed", message: err.Error()}
		}
	} else if entry.HeadersHelper != "" {
		a.withheld = append(a.withheld, "headersHelper")
	}
	slices.Sort(a.credentials)
	a.credentials = slices.Compact(a.credentials)
	a.values = valuesOf(w, a.resolver.Resolved())
	return a, nil
}

// withhold leaves out a header or a variable, and says why if that is not for want of consent.
func (a *access) withhold(name string, err error) {
	if unresolved, ok := errors.AsType[*config.UnresolvedError](err); ok && !unresolved.NeedsConsent {
		if name += ", as " + unresolved.Error(); unresolved.Hopeless {
			a.hopeless++
		}
	}
	a.withheld = append(a.withheld, name)
}

// noting runs resolve, and counts name among the credentials if that read a variable or a file.
func (a *access) noting(name string, resolve func() error) error {
	before := a.resolver.Reads()
	err := resolve()
	if err == nil && a.resolver.Reads() > before {
		a.credentials = append(a.credentials, name)
	}
	return err
}

func (a *access) remote(entry config.Entry, may consent) error {
	// The probe keeps headers, and leave to reach a private address, to this URL's origin.
	a.options.Trusted, a.options.Header = true, http.Header{}
	fromFile, err := a.resolver.HeadersFile(entry.HeadersFile)
	if !entry.HeadersFile.Empty() && (err != nil || !may.credentials) {
		a.withheld = append(a.withheld, "--header-file")
	}
	for _, header := range slices.Concat(entry.Headers, fromFile) {
		value, err := a.resolver.ForNetwork(header.Value)
		if err != nil || !may.covers(strings.ToLower(header.Name)) {
			a.withhold(header.Name, err)
			continue
		}
		a.options.Header.Set(header.Name, value)
		a.credentials = append(a.credentials, strings.ToLower(header.Name))
	}
	return a.noting("url", func() (err error) {
		a.options.URL, err = a.resolver.ForNetwork(entry.URL)
		return err
	})
}

func (a *access) local(entry config.Entry, may consent) error {
	err := a.noting("command", func() (err error) {
		for _, template := range entry.Command {
			word, err := a.resolver.ForCommand(template)
			if err != nil {
				return err
			}
			a.options.Command = append(a.options.Command, word)
		}
		a.options.Dir, err = a.resolver.Dir(entry.Dir)
		return err
	})
	if err != nil {
		return err
	}
	if !exists(a.options.Dir) {
		return errors.New("its working folder does not exist")
	}
	// Cursor takes a whole command line where the program belongs.
	if line := a.options.Command[0]; len(a.options.Command) == 1 && !strings.ContainsAny(line, `"'`) {
		if _, err := exec.LookPath(line); err != nil && len(strings.Fields(line)) > 1 {
			a.options.Command = strings.Fields(line)
		}
	}
	a.addEnv("envFile", may, func() ([]string, error) { return a.resolver.EnvFile(entry.EnvFile) })
	for _, setting := range entry.Env {
		a.addEnv(setting.Name, may, func() ([]string, error) {
			value, err := a.resolver.ForCommand(setting.Value)
			return []string{setting.Name + "=" + value}, err
		})
	}
	return nil
}

func (a *access) addEnv(name string, may consent, resolve func() ([]string, error)) {
	before := a.resolver.Reads()
	pairs, err := resolve()
	read := a.resolver.Reads() > before
	if err != nil || read && !may.covers(name) {
		a.withhold(name, err)
		return
	}
	if a.options.Env = append(a.options.Env, pairs...); read {
		a.credentials = append(a.credentials, name)
	}
}

// runHelper adds the headers that a shell command prints, as Claude Code does.
func (a *access) runHelper(ctx context.Context, line, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	shell := []string{"sh", "-c", line}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/c", line}
	}
	var output cappedBuffer
	cmd := exec.CommandContext(ctx, shell[0], shell[1:]...)
	cmd.Dir, cmd.Stdout, cmd.WaitDelay = dir, &output, time.Second
	if err := cmd.Run(); output.overflowed {
		return fmt.Errorf("its headersHelper printed over the limit of %d KiB", maxHelperOutput>>10)
	} else if err != nil {
		return errors.New("its headersHelper failed: " + err.Error())
	}
	var headers map[string]string
	if json.Unmarshal(output.buffer.Bytes(), &headers) != nil {
		return errors.New("its headersHelper did not print a JSON object of strings")
	}
	for name, value := range headers {
		a.options.Header.Set(name, value)
	}
	a.credentials = append(a.credentials, "headersHelper")
	return nil
}

type cappedBuffer struct {
	buffer     bytes.Buffer
	overflowed bool
}

func (c *cappedBuffer) Write(data []byte) (int, error) {
	if c.buffer.Len()+len(data) > maxHelperOutput {
		c.overflowed = true
		return 0, io.ErrShortWrite
	}
	return c.buffer.Write(data)
}
