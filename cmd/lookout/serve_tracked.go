package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/watch/track"
)

// followLogins has the runs of what is tracked use the logins that have been made since.
func followLogins(ctx context.Context, archive *archive, log zerolog.Logger) error {
	refs, err := track.FollowLogins(ctx, archive.Store, login.Open(), time.Now())
	for _, ref := range refs {
		log.Warn().Str("ref", ref).Msg("now read with its login, as an endpoint of its own that has no baseline yet")
	}
	return err
}

// watchLogins follows the logins at the start, and whenever one is made, until the context ends.
func watchLogins(ctx context.Context, o *observatory) {
	var followed []string
	for ticks := time.Tick(time.Second); ctx.Err() == nil; {
		entries, _ := os.ReadDir(login.Open().Dir) // there is no folder before the first login
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		if !slices.Equal(names, followed) {
			if err := followLogins(ctx, o.archive, o.log); err == nil {
				followed = names
			} else if ctx.Err() == nil {
				o.log.Warn().Err(err).Msg("could not look for the logins of what is tracked")
			}
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}

// locateTracked makes public, without waiting for their runs, the tracked endpoints that turn out to be at public addresses.
func locateTracked(ctx context.Context, o *observatory) {
	tracked, err := o.Listings.Tracked(ctx)
	if err == nil {
		err = track.Locate(ctx, o.Store, tracked...)
	}
	if err != nil && ctx.Err() == nil {
		o.log.Warn().Err(err).Msg("could not look up the addresses of what is tracked")
	}
}

// whoSeesWhat is said at the start.
func (c *serveCommand) whoSeesWhat(listening net.Addr) string {
	const private = "what is read with credentials or tracked at a non-public address"
	const token = "a token from 'lookout token create NAME'"
	switch {
	case c.web.server.Private:
		return "It is private: everything but /healthz and /readyz takes " + token + "."
	case c.probing.publicURL != "" || len(c.web.server.TrustedProxies) > 0:
		return "Anyone who can reach it sees what is public. What is private (" + private + ") takes " + token + "."
	}
	direct := fmt.Sprintf("What is private (%s) is shown to clients on this machine that ask for localhost:%d or its loopback address, and with %s. "+
		"A reverse proxy or tunnel here that adds no header can pass its visitors off as such clients: behind one, give --public-url or --private.",
		private, listening.(*net.TCPAddr).Port, token)
	if listening.(*net.TCPAddr).IP.IsLoopback() {
		return "Only this machine can reach it. " + direct
	}
	return "Anyone who can reach it sees what is public. " + direct
}
