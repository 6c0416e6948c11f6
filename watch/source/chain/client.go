// Package chain counts the USDC that reaches declared payees on Base, and notes whom they send it to. It only reads.
package chain

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/store"
)

const (
	baseChainID  = 8453
	maxBlock     = 1 << 40
	maxTimestamp = 1 << 36
	attempts     = 7
)

// Options describes a JSON-RPC provider.
type Options struct {
	// URL often holds a key, so nothing of it but the host ever leaves this package.
	URL   *url.URL
	Fetch fetch.Client
	// Gap is the least time between two calls.
	Gap time.Duration
}

// Client reads Base through one provider. It is not safe for concurrent use.
type Client struct {
	url     string
	fetch   fetch.Client
	pace    *rate.Limiter
	host    string
	secrets redact.Values

	span      int64 // the blocks to ask for at once
	successes int   // since span last changed
}

// New returns a client. It connects when it is first used.
func New(options Options) *Client {
	c := &Client{
		fetch: options.Fetch, pace: rate.NewLimiter(rate.Every(options.Gap), 1),
		url: options.URL.String(), host: options.URL.Host, span: widestSpan,
	}
	c.fetch.Attempts = 1 // providers also throttle with status 200, so call does the retrying
	c.fetch.SecretPath = true
	c.secrets.AddUnknown(c.url)
	return c
}

// call waits out throttling and passing faults.
func (c *Client) call(ctx context.Context, result any, method string, arguments ...any) error {
	retrying := fetch.Client{Attempts: attempts, Backoff: c.fetch.Backoff}
	return retrying.Retry(ctx, func() (time.Duration, error) {
		if err := c.pace.Wait(ctx); err != nil {
			return 0, backoff.Permanent(err)
		}
		wait, err := c.callOnce(ctx, result, method, arguments)
		if err == nil || ctx.Err() != nil {
			return 0, backoff.Permanent(ctx.Err())
		}
		if err = c.explain(method, err); remedyFor(err) != waitAndSee {
			err = backoff.Permanent(err)
		}
		return wait, err
	})
}

func (c *Client) requireBase(ctx context.Context) error {
	var id quantity
	if err := c.call(ctx, &id, "eth_chainId"); err != nil {
		return err
	}
	if id != baseChainID {
		return fmt.Errorf("%s serves chain %d; give the address of a provider for Base (%d)", c.host, id, baseChainID)
	}
	return nil
}

func (c *Client) block(ctx context.Context, number blockNumber) (store.Block, error) {
	var header *struct{ Number, Timestamp quantity }
	if err := c.call(ctx, &header, "eth_getBlockByNumber", number.String(), false); err != nil {
		return store.Block{}, err
	}
	if header != nil && (header.Number > maxBlock || header.Timestamp > maxTimestamp) {
		return store.Block{}, fmt.Errorf("%s gave a block with an impossible number or time", c.host)
	}
	if header == nil || number != finalized && blockNumber(header.Number) != number {
		return store.Block{}, fmt.Errorf("%s does not have the block %s", c.host, number)
	}
	return store.Block{Number: int64(header.Number), Time: time.Unix(int64(header.Timestamp), 0).UTC()}, nil
}

// firstBlockSince searches by timestamp, since the time between blocks has changed and several can share one.
// It steps back from the head, so that it asks for nothing much older than it must.
func (c *Client) firstBlockSince(ctx context.Context, since time.Time, head store.Block) (store.Block, error) {
	found, tooOld := head, int64(-1)
	for stride := int64(1 << 16); found.Number-tooOld > 1; stride *= 2 {
		number := (found.Number + tooOld) / 2
		if tooOld < 0 {
			number = max(found.Number-stride, 0)
		}
		block, err := c.block(ctx, blockNumber(number))
		if err != nil {
			return store.Block{}, err
		}
		if block.Time.Before(since) {
			tooOld = number
		} else {
			found = block
		}
	}
	return found, nil
}
