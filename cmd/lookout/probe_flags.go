package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// maxListFile is the largest saved tool list that is read: as much as one run may receive.
const maxListFile = 16 << 20

var errStdinTwice = errors.New("standard input can be read only once; name a file for one of the two lists")

// serverFlags say how check and diff present themselves to a server.
type serverFlags struct {
	headers []string
	profile string
	timeout time.Duration
	env     []string
	noLogin bool
}

func (f *serverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil, "send `'Name: value'` to the server; repeatable, never printed or stored")
	cmd.Flags().StringVar(&f.profile, "profile", "", "client capabilities to declare: `bare|full` (default: those of the saved list, else full)")
	cmd.Flags().StringArrayVar(&f.env, "env", nil, "give a stdio server or package `NAME[=value]`; NAME alone passes on your own value; repeatable")
	registerTimeout(cmd, &f.timeout)
	cmd.Flags().BoolVar(&f.noLogin, "no-login", false, "leave a stored login out, and see what a client without one sees")
}

// options returns the probe's options, less the target. Unless a profile was asked for, it is that
// of the saved list with which the run will be compared, and without one that of new locks and endpoints.
func (f *serverFlags) options(saved *toolset.List) (probe.Options, error) {
	options := probe.Options{Trusted: true, Profile: observation.Profile(f.profile), Header: http.Header{}}
	switch {
	case f.profile != "":
	case saved != nil: // a captured reply names no profile
		options.Profile = cmp.Or(observation.Profile(saved.Profile()), observation.Bare)
	default:
		options.Profile = observation.Full
	}
	if f.profile != "" && options.Profile != observation.Bare && options.Profile != observation.Full {
		return options, fmt.Errorf("--profile takes bare or full, not %q", f.profile)
	}
	options.Budget = probe.Budget{Start: f.timeout, Run: f.timeout}
	for _, variable := range f.env {
		if !strings.Contains(variable, "=") {
			value, set := os.LookupEnv(variable)
			if !set {
				return options, errors.New("an --env names a variable that is not set; set it, or write NAME=value")
			}
			variable += "=" + value
		}
		options.Env = append(options.Env, variable)
	}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return options, errors.New("a --header has no colon; write it as 'Name: value', in quotes")
		}
		if strings.TrimSpace(value) == "" {
			return options, errors.New("a --header has no value; is the variable that holds it unset?")
		}
		options.Header.Add(strings.TrimSpace(name), value)
	}
	return options, nil
}

func isURL(target string) bool { return strings.Contains(target, "://") }

func (f *serverFlags) probeURL(ctx context.Context, url string, options probe.Options) (_ *observation.Observation, err error) {
	if options.URL = url; !f.noLogin {
		if options.Tokens, err = login.Open().Tokens(url); err != nil {
			return nil, err
		}
	}
	seen, err := probe.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	if seen.LocalFault() && seen.ProxyFault != "" {
		return nil, errors.New(seen.ProxyFault)
	}
	return seen, deadKey(seen, options)
}

// deadKey is the error for a run that failed, or may have, for a login's token or a key in the URL.
func deadKey(seen *observation.Observation, options probe.Options) error {
	usedLogin, keyInURL := options.Tokens != nil && options.Header.Get("Authorization") == "", redact.MayHoldKey(options.URL)
	if !usedLogin && !keyInURL {
		return nil
	}
	state := check.Run(seen, nil).Facts.Availability
	switch why := check.KeyMayBeDead(seen, state, keyInURL, usedLogin); {
	case why != "":
		return errors.New(redact.URL(options.URL) + " " + why)
	case usedLogin && check.RefusesCredentials(seen, state):
		return fmt.Errorf("%s refuses the login's token; %w", redact.URL(options.URL), probe.ErrLoginNeeded)
	}
	return nil
}

// readListText reads a FILE argument, which may be a URL that lacks its scheme.
func readListText(path string) ([]byte, error) {
	text, err := file.Read(path, maxListFile)
	if errors.Is(err, fs.ErrNotExist) {
		// What would be a URL's user or query may be a secret.
		name, _, _ := strings.Cut(path, "?")
		name = name[strings.LastIndexByte(name, '@')+1:]
		return nil, fmt.Errorf("there is no file %s; a server's URL starts with https:// or http://", name)
	}
	return text, err
}

// readList reads a saved tool list.
func readList(path string) (*toolset.List, error) {
	text, err := readListText(path)
	if err != nil {
		return nil, err
	}
	return parseList(path, text)
}

func parseList(path string, text []byte) (*toolset.List, error) {
	list, err := toolset.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("reading a tool list from %s: %w", file.Name(path), err)
	}
	return list, nil
}

// observeFile reads a saved tool list for the checks.
func observeFile(path string) (*observation.Observation, error) {
	text, err := readListText(path)
	if err != nil {
		return nil, err
	}
	return observation.OfFile(file.Name(path), text, time.Now()), nil
}

// wrongFile is for a file in which the checks found no list. A reply whose tools are no array is
// theirs to judge; a file that is no reply at all is the user's mistake.
func wrongFile(path string, seen *observation.Observation) error {
	_, err := parseList(path, seen.Bodies[seen.Exchanges[0].Body])
	if _, defect := errors.AsType[*toolset.Issue](err); defect {
		return nil
	}
	return err
}
