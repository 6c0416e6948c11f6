package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/watch/track"
)

// configPoll is how often the config file is read. A change counts once two readings agree, so that a file half written does not.
const configPoll = 500 * time.Millisecond

// notInConfig are the flags of serve that its config file cannot set, and pathFlags those whose paths start in its folder.
var (
	notInConfig = []string{"config", "config-schema", "help", "stdio"}
	pathFlags   = []string{"data", "ca-file"}
)

// configured is serve with one version of its config file.
type configured struct {
	// typed has the flags of the command line and the environment, which win over the file's.
	typed *cobra.Command
	path  string
	text  []byte
	track.Config
	// previous is the version to go back to if this one cannot start. It is nil once this one has.
	previous *configured
	// refused is the text of the latest version that had a mistake.
	refused []byte
}

// restart ends a serve whose flags have changed.
type restart struct{ with *configured }

func (restart) Error() string { return "the config file's flags have changed" }

// serveConfigured serves until the context ends, starting again whenever the file's flags change.
func serveConfigured(a *app, typed *cobra.Command, path string) error {
	text, err := file.Read(path, track.MaxConfig)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	current, err := (&configured{typed: typed, path: path}).next(a, text)
	for err == nil {
		var c *serveCommand
		var cmd *cobra.Command
		if c, cmd, err = current.command(a); err == nil {
			err = trustNamedAuthorities(cmd)
		}
		if err == nil {
			err = c.run(cmd)
		}
		err = current.blame(err)
		if again, ok := errors.AsType[restart](err); ok {
			again.with.previous = current
			current, err = again.with, nil
		} else if err != nil && current.previous != nil && typed.Context().Err() == nil {
			fmt.Fprintf(a.stderr, "lookout: %v; nothing was changed\n", err)
			current.previous.refused = current.text
			current, err = current.previous, nil
		} else {
			break
		}
	}
	return err
}

// next reads another version, and checks all that can be checked without the archive.
func (f *configured) next(a *app, text []byte) (*configured, error) {
	next := &configured{typed: f.typed, path: f.path, text: text}
	var err error
	if next.Config, err = track.ParseConfig(text, filepath.Dir(f.path)); err != nil {
		return nil, next.blame(err)
	}
	c, cmd, err := next.command(a)
	if err == nil {
		_, _, _, err = c.parse(cmd)
	}
	return next, next.blame(err)
}

// command returns a new serve with the typed flags and the file's.
func (f *configured) command(a *app) (*serveCommand, *cobra.Command, error) {
	c, cmd := newServe(a)
	addAuthorityFlag(parentOf(cmd))
	cmd.SetContext(f.typed.Context())
	c.configured = f
	var err error
	f.typed.Flags().Visit(func(typed *pflag.Flag) {
		own := cmd.Flags().Lookup(typed.Name)
		if list, ok := typed.Value.(pflag.SliceValue); ok {
			err, own.Changed = errors.Join(err, own.Value.(pflag.SliceValue).Replace(list.GetSlice())), true
		} else if own != nil {
			err = errors.Join(err, cmd.Flags().Set(typed.Name, typed.Value.String()))
		}
	})
	for _, flag := range f.Flags {
		if err != nil {
			break
		}
		if err = f.set(cmd.Flags(), flag); err != nil {
			err = &track.LineError{Line: flag.Line, Err: err}
		}
	}
	return c, cmd, err
}

func parentOf(cmd *cobra.Command) *cobra.Command {
	root := &cobra.Command{Use: "lookout"}
	root.AddCommand(cmd)
	return root
}

// set quotes no value, since a webhook's URL is a secret.
func (f *configured) set(flags *pflag.FlagSet, given track.Flag) error {
	flag, dir := flags.Lookup(given.Name), filepath.Dir(f.path)
	if flag == nil || slices.Contains(notInConfig, given.Name) {
		return fmt.Errorf("there is no setting %.64q; the file takes servers, and the flags of 'lookout serve' without their dashes", given.Name)
	}
	if _, isList := flag.Value.(pflag.SliceValue); !isList && len(given.Values) != 1 {
		return fmt.Errorf("%s takes one value", given.Name)
	}
	if f.typed.Flags().Changed(given.Name) {
		return nil
	}
	for _, value := range given.Values {
		value, err := reference.Anchor(value, dir)
		if err == nil {
			value, _, err = reference.Expand(value)
		}
		if err != nil {
			return err
		}
		if slices.Contains(pathFlags, given.Name) && value != noAuthorities {
			if value, err = reference.Path(value, dir); err != nil {
				return err
			}
		}
		if given.Name == "ca-file" && value != noAuthorities {
			if _, err := readAuthorities(value); err != nil {
				return err
			}
		}
		if flags.Set(given.Name, value) != nil {
			return fmt.Errorf("%s takes %s", given.Name, map[string]string{"bool": "true or false", "int": "a whole number",
				"duration": "a duration, such as 30m or 24h"}[flag.Value.Type()])
		}
	}
	return nil
}

// blame names the line of a mistake: its own, or that of the flag that it is about.
func (f *configured) blame(err error) error {
	if at, ok := errors.AsType[*track.LineError](err); ok {
		return fmt.Errorf("%s, line %d: %w", f.path, at.Line, at.Err)
	}
	if err == nil {
		return nil
	}
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return strings.ContainsRune(" \n:;,'=", r) })
	for _, flag := range f.Flags {
		named := slices.Contains(words, "--"+flag.Name) || slices.Contains(words, flag.Name) && len(flag.Values) == 1 && slices.Contains(words, `"`+flag.Values[0]+`"`)
		if named && !f.typed.Flags().Changed(flag.Name) {
			return fmt.Errorf("%s, line %d: %w", f.path, flag.Line, err)
		}
	}
	return err
}

// apply makes the archive track what the file declares.
func (f *configured) apply(ctx context.Context, o *observatory) error {
	servers, logins := slices.Clone(f.Servers), login.Open()
	for i := range servers {
		servers[i].Logins = logins
	}
	untracked, err := track.Declare(ctx, o.Store, servers, time.Now())
	if err != nil {
		return err
	}
	f.previous = nil
	o.log.Info().Str("file", f.path).Int("servers", len(servers)).Strs("untracked", untracked).Msg("applied the config file")
	return nil
}

// follow applies each new version of the file, until the context ends or one needs a restart.
func (f *configured) follow(ctx context.Context, a *app, o *observatory, stdio bool) error {
	var last []byte
	var unreadable bool
	for ticks := time.Tick(configPoll); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		text, err := file.Read(f.path, track.MaxConfig)
		if err != nil && !unreadable {
			o.log.Error().Err(err).Msg("the config file cannot be read; nothing was changed")
		}
		text = append([]byte{}, text...)
		settled := last != nil && bytes.Equal(text, last)
		if last, unreadable = text, err != nil; unreadable || !settled || bytes.Equal(text, f.text) || f.refused != nil && bytes.Equal(text, f.refused) {
			continue
		}
		next, err := f.next(a, text)
		if err == nil && !slices.EqualFunc(f.Flags, next.Flags, func(a, b track.Flag) bool { return a.Name == b.Name && slices.Equal(a.Values, b.Values) }) {
			if !stdio {
				o.log.Info().Msg("the config file's flags have changed; starting again")
				return restart{next}
			}
			o.log.Warn().Msg("the config file's new flags apply once the client starts Lookout again")
		}
		if err == nil {
			err = next.apply(ctx, o)
			if _, isMistake := errors.AsType[*track.LineError](err); err != nil && !isMistake {
				o.log.Warn().Err(err).Msg("could not apply the config file yet")
				continue
			}
			err = next.blame(err)
		}
		if err != nil {
			f.refused = text
			o.log.Error().Msg(err.Error() + "; nothing was changed")
			continue
		}
		*f = *next
	}
}
