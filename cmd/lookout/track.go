package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/clientconfig"
	"github.com/mcplookout/lookout/internal/terminal"
	"github.com/mcplookout/lookout/internal/textfile"
	"github.com/mcplookout/lookout/internal/tracking"
)

const maxTrackFile = clientconfig.MaxSize

type trackCommand struct {
	*app
	where   archiveFlags
	request tracking.Request
	from    string
}

func newTrackCommand(a *app) *cobra.Command {
	c := &trackCommand{app: a}
	cmd := &cobra.Command{
		Use:   "track URL",
		Short: "Watch an endpoint on the schedule",
		Long: `Adds an endpoint to the schedule. A running 'lookout serve' probes it within seconds.

It may be a loopback or private address. Whatever is tracked is visible to all who can reach
this instance, so a URL that carries a credential is refused.`,
		Example: `  lookout track https://mcp.example.com/mcp --name acme/tides
  lookout track --x402 https://api.example.com/search --method POST
  lookout track --from urls.txt
  lookout track --from .mcp.json`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (len(args) == 0) == (c.from == ""):
				return errors.New("give either a URL or --from FILE")
			case c.from == "":
				c.request.URL = args[0]
				return c.trackOne(cmd.Context())
			case c.request.Name != "":
				return errors.New("--name is for one URL, and cannot go with --from")
			}
			return c.trackFile(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&c.request.Name, "name", "", "its ref, as `PROVIDER/NAME` (default: the URL without its scheme)")
	cmd.Flags().StringVar(&c.request.Profile, "profile", "", "the client profile, `bare|full` (default: as it is, else bare)")
	cmd.Flags().StringVar(&c.from, "from", "", "track each URL in a `FILE`: one a line, or a client config")
	cmd.Flags().BoolVar(&c.request.NotSecret, "not-secret", false, "track a URL although a part of it looks like a key")
	registerX402(cmd, &c.request.X402, &c.request.Method, "the URL is an x402 resource, or the origin of a host that has a manifest")
	c.where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func (c *trackCommand) trackOne(ctx context.Context) error {
	if _, err := tracking.Validate(c.request); err != nil {
		return err
	}
	return c.where.with(ctx, func(archive *archive) error {
		tracked, err := tracking.Track(ctx, archive.Store, c.request, time.Now())
		if err != nil {
			return err
		}
		return c.print(tracked, func(w io.Writer) {
			p := terminal.New(w)
			printTracked(p, tracked)
			if tracked.Already && c.request.Profile != "" {
				p.Line(0, terminal.Plain.Of("Its client profile is now "+c.request.Profile+". Only lists and baselines of the same profile are compared."))
			}
			if !tracked.Already && !tracked.OptedOut {
				p.Line(0, terminal.Faint.Of("A running 'lookout serve' probes it within seconds; 'lookout run "+tracked.Ref+"' does so now."))
			}
		})
	})
}

// trackedFile is what became of each entry of a file.
type trackedFile struct {
	Tracked []tracking.Tracked `json:"tracked"`
	Refused []refusedLine      `json:"refused"`
	Skipped []tracking.Skipped `json:"skipped,omitempty"`
}

type refusedLine struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// trackFile tracks the lines that it can, so that one bad line costs only itself.
func (c *trackCommand) trackFile(ctx context.Context) error {
	text, err := textfile.Read(c.from, maxTrackFile)
	if err != nil {
		return err
	}
	result := trackedFile{Tracked: []tracking.Tracked{}, Refused: []refusedLine{}}
	var lines []tracking.Line
	if lines, result.Skipped, err = tracking.ReadFile(textfile.Name(c.from), text); err != nil {
		return err
	}
	problems := terminal.New(c.stderr)
	for _, skipped := range result.Skipped {
		problems.Line(0, terminal.Plain.Of(fmt.Sprintf("Skipped %s (line %d): %s", skipped.Name, skipped.Line, skipped.Reason)))
	}
	if len(lines) == 0 {
		return fmt.Errorf("%s has no URL", textfile.Name(c.from))
	}
	err = c.where.with(ctx, func(archive *archive) error {
		batch := tracking.NewBatch(archive.Store, time.Now())
		for _, line := range lines {
			request := c.request
			request.URL = line.URL
			if tracked, err := batch.Add(ctx, request); err == nil {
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
		p := terminal.New(w)
		for _, tracked := range result.Tracked {
			printTracked(p, tracked)
		}
	})
	if err != nil || len(result.Refused) == 0 {
		return err
	}
	for _, refused := range result.Refused {
		problems.Line(0, terminal.Plain.Of(fmt.Sprintf("lookout: %s, line %d, is not tracked: %s", textfile.Name(c.from), refused.Line, refused.Reason)))
	}
	return exitStatus(exitTrouble)
}

func printTracked(p *terminal.Printer, tracked tracking.Tracked) {
	verb := "Tracking "
	if tracked.Already {
		verb = "Already tracking "
	}
	p.Line(0, terminal.Plain.Of(verb), terminal.Strong.Of(tracked.Ref), terminal.Plain.Of(" at "+cmp.Or(tracked.Resource, tracked.URL)))
	if tracked.OptedOut {
		p.Line(2, terminal.Warning.Of("Its maintainer has opted out, so it is not probed."))
	}
}
