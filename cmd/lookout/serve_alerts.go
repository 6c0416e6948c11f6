package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/watch"
	"github.com/mcplookout/lookout/watch/alert"
)

// alertFlags say where alerts go.
type alertFlags struct {
	url, secret string

	options alert.Options
}

func (f *alertFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "webhook", "", "post changes, baseline failures and outages to this `URL`, such as a Slack incoming webhook")
	flags.StringVar(&f.secret, "webhook-secret", "", "sign alerts with this whsec_ `SECRET` (default: one made once, in keys/webhook-secret)")
	flags.BoolVar(&f.options.All, "webhook-all", false, "alert on every endpoint, not only on those that you track")
}

func (f *alertFlags) parse() (err error) {
	switch {
	case f.url == "" && f.options.All:
		return errors.New("--webhook-all needs --webhook")
	case f.url == "":
		return nil
	}
	if f.options.URL, err = netguard.ParseURL(f.url); err != nil {
		return fmt.Errorf("--webhook: %w", err)
	}
	if (netguard.Policy{}).Trusting(f.options.URL).CheckURL(f.options.URL) != nil {
		return errors.New("--webhook: its address is link-local, reserved or a cloud metadata service's, and is never contacted")
	}
	if f.secret != "" {
		if f.options.Secret, err = alert.ParseSecret(f.secret); err != nil {
			return fmt.Errorf("--webhook-secret: %w", err)
		}
	}
	return nil
}

// sender is nil when there is no webhook.
func (f *alertFlags) sender(ctx context.Context, o *observatory, publicURL string) (_ watch.Sender, err error) {
	options, secretFrom := f.options, "--webhook-secret"
	if options.URL == nil {
		return nil, nil
	}
	if options.Secret == nil {
		secretFrom = filepath.Join(keysDir(o.dir), "webhook-secret")
		if options.Secret, err = alert.KeptSecret(secretFrom); err != nil {
			return nil, err
		}
	}
	options.Ledger, options.PublicURL, options.Log = o.ledger, publicURL, o.log
	o.log.Info().Bool("all_endpoints", options.All).Str("secret_from", secretFrom).Msg("alerts go to the webhook")
	return alert.Open(ctx, options)
}
