package chain

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/store"
)

const (
	usdc          = "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913"
	transferTopic = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"

	// dustFloor is $0.001. Anyone can send less, in any sender's name when it is zero.
	dustFloor = 1000
	// implausibleUnits is more than all USDC in existence.
	implausibleUnits = 1e18

	payeesPerCall = 1000 // go-ethereum's limit on one topic's alternatives
	widestSpan    = 8000 // halves to 500, the limit of Base's own provider
	widenAfter    = 32   // successes in a row
)

type filter struct {
	Address   string   `json:"address"`
	FromBlock quantity `json:"fromBlock"`
	ToBlock   quantity `json:"toBlock"`
	Topics    [3]any   `json:"topics"`
}

type logEntry struct {
	Address         address
	Topics          []hash
	Data            data
	BlockNumber     quantity
	TransactionHash hash
	LogIndex        quantity
	Removed         bool
}

// The places of a transfer's two parties among its topics.
const (
	sender    = 1
	recipient = 2
)

// topicOf pads a wallet's address to the width of a topic.
func topicOf(wallet string) hash {
	return hash(fmt.Sprintf("0x%064s", strings.TrimPrefix(strings.ToLower(wallet), "0x")))
}

func walletOf(topic hash) string { return "0x" + string(topic[len(topic)-40:]) }

// flows are the payments to some payees, and from them.
type flows struct{ in, out []store.Transfer }

// flows takes two calls, since a filter cannot ask for one topic or another.
func (c *Client) flows(ctx context.Context, payees []string, piece blocks) (found flows, err error) {
	if found.in, err = c.transfers(ctx, payees, recipient, piece.from, piece.to); err == nil {
		found.out, err = c.transfers(ctx, payees, sender, piece.from, piece.to)
	}
	return found, err
}

// transfers returns the payments with a payee as one party, in the blocks from and to, both included.
func (c *Client) transfers(ctx context.Context, payees []string, party int, from, to int64) ([]store.Transfer, error) {
	var found []store.Transfer
	for some := range slices.Chunk(payees, payeesPerCall) {
		wallets := make([]hash, len(some))
		for i, payee := range some {
			wallets[i] = topicOf(payee)
		}
		var entries []logEntry
		query := filter{usdc, quantity(from), quantity(to), [3]any{transferTopic}}
		query.Topics[party] = wallets
		if err := c.call(ctx, &entries, "eth_getLogs", query); err != nil {
			return nil, err
		}
		if entries == nil {
			return nil, fmt.Errorf("%s answered eth_getLogs with null, which is not the same as no transfers", c.host)
		}
		for _, entry := range entries {
			transfer, ok := entry.payment()
			if ok && transfer.Block >= from && transfer.Block <= to && slices.Contains(wallets, entry.Topics[party]) {
				found = append(found, transfer)
			}
		}
	}
	return found, nil
}

// payment drops all that is not one party paying another in USDC: other tokens, dust, mints and self-transfers.
func (e logEntry) payment() (store.Transfer, bool) {
	if e.Removed || e.Address != usdc || len(e.Topics) != 3 || e.Topics[0] != transferTopic {
		return store.Transfer{}, false
	}
	payer, payee, units := e.Topics[sender], e.Topics[recipient], new(big.Int).SetBytes(e.Data)
	if payer == topicOf("0x0") || payer == payee || !units.IsInt64() || units.Int64() < dustFloor || units.Int64() > implausibleUnits {
		return store.Transfer{}, false
	}
	return store.Transfer{
		Transaction: string(e.TransactionHash), LogIndex: int64(e.LogIndex), Block: int64(e.BlockNumber),
		Payer: walletOf(payer), Payee: walletOf(payee), Units: units.Int64(),
	}, true
}

// nextPiece reads as many blocks as the provider will give from one end of what is left.
// It halves the range on a refusal; the ranges that providers suggest are not reliable.
func (c *Client) nextPiece(ctx context.Context, payees []string, left blocks, backwards bool) (blocks, flows, error) {
	for span := c.span; ; {
		piece := blocks{left.from, min(left.to, left.from+span-1)}
		if backwards {
			piece = blocks{max(left.from, left.to-span+1), left.to}
		}
		found, err := c.flows(ctx, payees, piece)
		if err == nil {
			if c.successes++; c.successes >= widenAfter {
				c.span, c.successes = min(2*c.span, widestSpan), 0
			}
			return piece, found, nil
		}
		span = piece.size() / 2
		switch remedy := remedyFor(err); {
		case span > 0 && remedy == narrow:
			c.span, c.successes = span, 0
		case span > 0 && remedy == stayShallow && backwards: // the newer half may still be served
		default:
			return blocks{}, flows{}, err
		}
	}
}

// blocks is a range that includes both of its ends.
type blocks struct{ from, to int64 }

func (b blocks) size() int64 { return b.to - b.from + 1 }
