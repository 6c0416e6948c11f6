// Package alert posts the archive's queued alerts to a webhook. The webhook's URL is a secret: no
// part of it is stored, logged or put in an error.
package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

const (
	// lease is how soon an alert is sent again if the process dies during an attempt.
	lease = requestTimeout + 5*time.Second
	// The wait after a failure doubles from firstWait to longestWait.
	firstWait, longestWait = 5 * time.Second, 10 * time.Minute
	giveUpAfter            = 3 * 24 * time.Hour
	// longestRound keeps one job short, however long the queue is.
	longestRound = time.Minute
)

// Options configures a Webhook. Ledger, URL and Secret are required.
type Options struct {
	// Ledger gives the archive and the clock.
	Ledger ledger.Log
	URL    *url.URL
	Secret Secret
	// All asks for the alerts of every endpoint, not only of those that the operator tracks.
	All bool
	// PublicURL, if set, lets a message link to its report.
	PublicURL string
	Log       zerolog.Logger
}

// Webhook sends each alert at least once. Any number of processes can have the same one.
type Webhook struct {
	options Options
	store   *store.Store
	views   *report.Views
	client  *http.Client
	// cooldownUntil is the end of a pause that the receiver asked for, in Unix milliseconds.
	cooldownUntil atomic.Int64
}

// Open tells the archive which alerts are wanted, and returns their sender.
func Open(ctx context.Context, options Options) (*Webhook, error) {
	w := &Webhook{options: options, store: options.Ledger.Archive, views: report.New(options.Ledger, report.Agents),
		client: netguard.Policy{}.Trusting(options.URL).Client()}
	w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if err := w.store.Alerts.Subscribe(ctx, options.All, w.views.Now()); err != nil {
		return nil, fmt.Errorf("setting up alerts: %w", err)
	}
	return w, nil
}

// Due reports whether Send has anything to do.
func (w *Webhook) Due(ctx context.Context) (bool, error) {
	now := w.views.Now()
	if left := time.UnixMilli(w.cooldownUntil.Load()).Sub(now); left > 0 && left <= store.MaxAlertWait {
		return false, nil
	}
	return w.store.Alerts.Due(ctx, now)
}

// Send posts the alerts that are due. It stops at the first that fails, so that a receiver in
// trouble does not get the whole queue at once. That failure is no error.
func (w *Webhook) Send(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < longestRound; {
		now := w.views.Now()
		alert, err := w.store.Alerts.Take(ctx, now, now.Add(lease))
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if accepted, err := w.attempt(ctx, alert); !accepted || err != nil {
			return err
		}
	}
	return nil
}

func (w *Webhook) attempt(ctx context.Context, alert store.Alert) (accepted bool, err error) {
	m, err := w.compose(ctx, alert)
	if err != nil {
		return false, fmt.Errorf("composing the alert %s: %w", alert.Name, err)
	}
	body, err := json.Marshal(m)
	if err != nil {
		return false, err
	}
	failed := w.post(ctx, alert.Name, body)
	log := w.options.Log.With().Str("alert", alert.Name).Str("ref", m.Data.Ref).Int("attempt", alert.Attempts).Logger()
	if failed == nil {
		log.Info().Str("type", m.Type).Msg("alert delivered")
		// A shutdown must not cause what was accepted to be sent again.
		settling, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstWait)
		defer cancel()
		return true, w.store.Alerts.Settle(settling, alert)
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	now := w.views.Now()
	w.cooldownUntil.Store(now.Add(failed.retryAfter).UnixMilli())
	if now.Sub(alert.At) > giveUpAfter && alert.Attempts > 10 {
		log.Error().Str("cause", failed.cause).Msg("gave up on an alert after " + text.Span(giveUpAfter) + "; its events stay in the history")
		return false, w.store.Alerts.Settle(ctx, alert)
	}
	wait := max(min(firstWait<<min(alert.Attempts-1, 10), longestWait), failed.retryAfter)
	log.Warn().Str("cause", failed.cause).Str("retry_in", wait.String()).Msg("the webhook did not accept an alert")
	return false, w.store.Alerts.Retry(ctx, alert, now.Add(wait), failed.refused)
}
