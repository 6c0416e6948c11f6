package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/watch/track"
)

type trackedOne struct {
	track.Tracked
	Private bool `json:"private"`
}

// isPrivate looks up the address of what has just been tracked, if that is what decides.
func isPrivate(ctx context.Context, archive *archive, ref string) (bool, error) {
	tracked, err := archive.Listings.TrackedAs(ctx, ref)
	if err != nil || !tracked.Private {
		return false, err
	}
	if err := track.Locate(ctx, archive.Store, tracked); err != nil {
		return false, err
	}
	tracked, err = archive.Listings.TrackedAs(ctx, ref)
	return tracked.Private, err
}

func printPrivacy(p *term.Printer, tracked track.Tracked, private, chosen bool) {
	why := "its address is not known to be public"
	if c := tracked.Credentials; c != nil {
		if why = "it is read with credentials"; c.Login {
			why = "it is read with your login"
		}
		if _, _, err := reference.Expand(c.URL + strings.Join(c.Headers, " ")); err != nil {
			p.Line(0, term.Warning.Of("The process that probes it must be able to read its credentials. Here, "+err.Error()+"."))
		}
	}
	if _, isPackage := packages.Typed(tracked.URL); isPackage {
		why = "no run has found it to come from a public registry"
	}
	switch {
	case private:
		p.Line(0, term.Plain.Of("It is private, since "+why+". --public shows it, with all its history, to all who can reach this instance."))
	case tracked.Credentials != nil:
		p.Line(0, term.Warning.Of("It is public: all who can reach this instance see what your credentials are shown, and were shown before."))
	case chosen:
		p.Line(0, term.Warning.Of("It is public: all who can reach this instance see it, with any runs and scores so far."))
	}
}

// leftOutHeaders are those of a client config's entry that is tracked without them.
type leftOutHeaders struct {
	Line    int      `json:"line"`
	Name    string   `json:"name"`
	Headers []string `json:"headers"`
}

func (h leftOutHeaders) String() string {
	return fmt.Sprintf("Left out the headers of %s (line %d): %s. Add them with 'lookout track URL --header'.", h.Name, h.Line, strings.Join(h.Headers, ", "))
}

func headerNames(entry config.Entry) (names []string) {
	for _, header := range entry.Headers {
		names = append(names, header.Name)
	}
	if entry.HeadersHelper != "" || entry.HeadersFile != nil {
		names = append(names, "those from a command or a file")
	}
	return names
}
