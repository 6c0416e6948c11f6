package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

const maxTrackFile = config.MaxSize

type trackCommand struct {
	*app
	where           archiveFlags
	request         track.Request
	start           track.Start
	from            string
	public, noLogin bool
}

func newTrackCommand(a *app) *cobra.Command {
	c := &trackCommand{app: a}
	cmd := &cobra.Command{
		Use:   "track URL | PACKAGE [-- ARG...]",
		Short: "Watch an endpoint or a package on the schedule",
		Long: `Adds an endpoint to the schedule. A running 'lookout serve' probes it within seconds.

One that is read with a login or headers, or is at a non-public address, is private: only the
operator sees it. No secret is stored: write ${NAME} for a variable of the process that probes,
or ${file:PATH}, in a header or the URL. What is written out must be plain lower-case words.

A package is npm:NAME, pypi:NAME or oci:IMAGE. Each new release is started once, in a sandbox.`,
		Example: `  lookout track https://mcp.example.com/mcp --name acme/tides
  lookout track npm:@playwright/mcp
  lookout track https://mcp.corp.example/mcp --header 'Authorization: Bearer ${TOKEN}'
  lookout track --x402 https://api.example.com/search --method POST
  lookout track --from urls.txt
  lookout track --from .mcp.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash > 0 && dash < len(args) {
				args, c.start.Args = args[:dash], args[dash:]
			}
			if c.start.Args != nil || c.start.Env != nil {
				c.request.Start = &c.start
			}
			if err := takes(0, 1)(cmd, args); err != nil {
				return err
			}
			if c.request.Logins = login.Open(); cmd.Flags().Changed("public") {
				c.request.Public = &c.public
			}
			if c.noLogin {
				c.request.Login = new(false)
			}
			switch {
			case (len(args) == 0) == (c.from == ""):
				return errors.New("give either a URL or --from FILE")
			case c.from == "":
				c.request.URL = args[0]
				return c.trackOne(cmd.Context())
			case c.request.Headers != nil:
				return errors.New("--header is for one URL, and cannot go with --from; 'lookout serve --config' declares many")
			case c.request.Name != "":
				return errors.New("--name is for one URL, and cannot go with --from")
			}
			return c.trackFile(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&c.request.Name, "name", "", "its ref, as `PROVIDER/NAME` (default: the URL without its scheme)")
	cmd.Flags().StringVar(&c.request.Profile, "profile", "", "the client profile, `bare|full` (default: as it is, else full)")
	cmd.Flags().StringVar(&c.from, "from", "", "track each URL or package in a `FILE`: one a line, or a client config")
	cmd.Flags().StringArrayVar(&c.start.Env, "env", nil, "give a package `NAME[=value]`; NAME alone gets a placeholder; repeatable")
	cmd.Flags().BoolVar(&c.request.NotSecret, "not-secret", false, "track a URL or a header that is not plain, since anyone may know it")
	cmd.Flags().StringArrayVarP(&c.request.Headers, "header", "H", nil, "send `'Name: value'` on each run, with ${NAME} or ${file:PATH} for a secret; repeatable")
	cmd.Flags().BoolVar(&c.public, "public", false, "show it to everyone, even if it is read with credentials or is at a non-public address")
	cmd.Flags().BoolVar(&c.noLogin, "no-login", false, "never use a login for it")
	registerX402(cmd, &c.request.X402, &c.request.Method, "the URL is an x402 resource, or the origin of a host that has a manifest")
	c.where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (c *trackCommand) trackOne(ctx context.Context) error {
	open := c.where.create
	if c.request.IsPackage() {
		if _, err := track.ValidatePackage(c.request); err != nil {
			return err
		}
		if err := sandbox.Check(); err != nil {
			term.New(c.stderr).Line(0, term.Warning.Of("This machine cannot list it: "+err.Error()))
		}
	} else if address, err := track.Validate(c.request); err != nil {
		return err
	} else if !c.request.Plain(address) {
		open = c.where.with // only an archive that tracks it already accepts it
	}
	err := open(ctx, func(archive *archive) error {
		tracked, err := track.Track(ctx, archive.Store, c.request, time.Now())
		if err != nil {
			return err
		}
		private, err := isPrivate(ctx, archive, tracked.Ref)
		if err != nil {
			return err
		}
		return c.print(trackedOne{tracked, private}, func(w io.Writer) {
			p := term.New(w)
			printTracked(p, tracked)
			printPrivacy(p, tracked, private, c.request.Public != nil)
			if tracked.Already && c.request.Profile != "" {
				p.Line(0, term.Plain.Of("Its client profile is now "+c.request.Profile+". Only lists and baselines of the same profile are compared."))
			}
			if !tracked.Already {
				p.Line(0, term.Faint.Of("A running 'lookout serve' probes it within seconds; 'lookout run "+tracked.Ref+"' does so now."))
			}
		})
	})
	if errors.Is(err, store.ErrNoArchive) {
		return track.ErrNotPlain
	}
	return err
}

// trackedFile is what became of each entry of a file.
type trackedFile struct {
	Tracked []track.Tracked  `json:"tracked"`
	Refused []refusedLine    `json:"refused"`
	Skipped []skippedEntry   `json:"skipped,omitempty"`
	LeftOut []leftOutHeaders `json:"headers_left_out,omitempty"`
}

type refusedLine struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// trackFile tracks the lines that it can, so that one bad line costs only itself.
func (c *trackCommand) trackFile(ctx context.Context) error {
	text, err := file.Read(c.from, maxTrackFile)
	if err != nil {
		return err
	}
	result := trackedFile{Tracked: []track.Tracked{}, Refused: []refusedLine{}}
	var lines []track.Line
	if lines, result.Skipped, err = urlsToTrack(ctx, file.Name(c.from), text); err != nil {
		return err
	}
	problems := term.New(c.stderr)
	for _, skipped := range result.Skipped {
		problems.Line(0, term.Plain.Of(fmt.Sprintf("Skipped %s (line %d): %s", skipped.Name, skipped.Line, skipped.Reason)))
	}
	for _, line := range lines {
		if line.LeftOut != nil {
			result.LeftOut = append(result.LeftOut, leftOutHeaders{line.Number, line.Name, line.LeftOut})
			problems.Line(0, term.Plain.Of(result.LeftOut[len(result.LeftOut)-1].String()))
		}
		if line.Start != nil && line.Replaced+len(line.Start.Env) > 0 {
			problems.Line(0, term.Plain.Of(placeholdersOf(line)))
		}
	}
	if len(lines) == 0 {
		return fmt.Errorf("%s has no URL or package", file.Name(c.from))
	}
	err = c.where.create(ctx, func(archive *archive) error {
		batch := track.NewBatch(archive.Store, time.Now())
		for _, line := range lines {
			request := c.request
			request.URL, request.Label = line.URL, line.Name
			if line.Start != nil { // which holds no value that may be a secret
				request.Start, request.NotSecret = line.Start, true
			}
			if reference.In(line.URL) { // or a list from anyone could have any of the operator's secrets sent anywhere
				result.Refused = append(result.Refused, refusedLine{Line: line.Number, Reason: errHasVariable.Error()})
			} else if tracked, err := batch.Add(ctx, request); err == nil {
				result.Tracked = append(result.Tracked, tracked)
			} else {
				result.Refused = append(result.Refused, refusedLine{Line: line.Number, Reason: err.Error()})
			}
		}
		return cmp.Or(ctx.Err(), batch.Commit(ctx))
	})
	if err != nil {
		return err
	}
	err = c.print(result, func(w io.Writer) {
		p := term.New(w)
		for _, tracked := range result.Tracked {
			printTracked(p, tracked)
		}
	})
	if err != nil || len(result.Refused) == 0 {
		return err
	}
	for _, refused := range result.Refused {
		problems.Line(0, term.Plain.Of(fmt.Sprintf("lookout: %s, line %d, is not tracked: %s", file.Name(c.from), refused.Line, refused.Reason)))
	}
	return exitStatus(exitTrouble)
}

func printTracked(p *term.Printer, tracked track.Tracked) {
	verb := "Tracking "
	if tracked.Already {
		verb = "Already tracking "
	}
	at := " at " + cmp.Or(tracked.Resource, tracked.URL)
	if tracked.Ref == tracked.URL {
		at = ""
	}
	p.Line(0, term.Plain.Of(verb), term.Strong.Of(tracked.Ref), term.Plain.Of(at))
	if tracked.OptedOut {
		p.Line(2, term.Warning.Of("Its maintainer has opted out. It is probed all the same, for as long as you track it."))
	}
}
