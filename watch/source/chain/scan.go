package chain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcplookout/lookout/store"
)

// window is how far back from the finalized block inflow is counted.
const window = 30 * 24 * time.Hour

// mostPiecesPerSave bounds the work that a crash loses. Saving costs two calls, for the times of the range's ends.
const mostPiecesPerSave = 32

const (
	// mostTransfersHeld ends a stretch of pieces early, so that busy payees do not fill memory.
	mostTransfersHeld = 20_000
	// maxWindowBlocks is ten times what Base makes in 30 days. A scan of more would never end.
	maxWindowBlocks = 130_000_000
)

// Summary is what one scan did.
type Summary struct {
	Payees           int `json:"payees"`
	Transfers        int `json:"transfers"`
	store.BlockRange     // the window
	// Behind counts the payees for which a part of the window is still unscanned.
	Behind int `json:"payees_behind"`
	// Refusal is the provider's answer, if it would not serve older blocks.
	Refusal string `json:"refusal,omitempty"`
}

type scan struct {
	client   *Client
	inflows  store.Inflows
	progress func(done, total int)
	// scanned holds each payee's one unbroken range. A new payee's is empty, just past the head.
	scanned map[string]blocks
	summary Summary
}

// Scan brings every declared payee up to the finalized block, and then fills in the past, newest
// first. It resumes where the archive says that the last scan ended. Progress, if set, is told
// after each save how many of the window's blocks are scanned for every payee.
func (c *Client) Scan(ctx context.Context, inflows store.Inflows, progress func(done, total int)) (Summary, error) {
	s := &scan{client: c, inflows: inflows, progress: progress, scanned: map[string]blocks{}}
	err := s.begin(ctx)
	if err == nil {
		err = s.catchUp(ctx)
	}
	if err == nil {
		err = s.backFill(ctx)
	}
	for _, scanned := range s.scanned {
		if scanned.from > s.summary.From.Number || scanned.to < s.summary.To.Number {
			s.summary.Behind++
		}
	}
	if err != nil {
		return s.summary, fmt.Errorf("scanning Base: %w", err)
	}
	return s.summary, nil
}

func (s *scan) begin(ctx context.Context) (err error) {
	if err := s.client.requireBase(ctx); err != nil {
		return err
	}
	if s.summary.To, err = s.client.block(ctx, finalized); err != nil {
		return err
	}
	if s.summary.From, err = s.client.firstBlockSince(ctx, s.summary.To.Time.Add(-window), s.summary.To); err != nil {
		return err
	}
	if s.summary.To.Number-s.summary.From.Number > maxWindowBlocks {
		return fmt.Errorf("%s has over %d blocks in 30 days, which cannot be Base", s.client.host, maxWindowBlocks)
	}
	payees, err := s.inflows.BeginScan(ctx, s.summary.BlockRange)
	if err != nil {
		return err
	}
	for _, payee := range payees {
		s.scanned[payee.Address] = s.nothing()
		if payee.Scanned != nil {
			s.scanned[payee.Address] = blocks{payee.Scanned.From.Number, payee.Scanned.To.Number}
		}
	}
	s.summary.Payees = len(payees)
	return nil
}

func (s *scan) nothing() blocks { return blocks{s.summary.To.Number + 1, s.summary.To.Number} }

// catchUp starts with the payees that are furthest behind, and takes the others along as it reaches them.
func (s *scan) catchUp(ctx context.Context) error {
	head := s.summary.To.Number
	for {
		groups, ends := s.groupBy(func(b blocks) (int64, bool) { return b.to, b.to < head })
		if len(ends) == 0 {
			return nil
		}
		payees := groups[ends[0]]
		err := s.read(ctx, payees, blocks{ends[0] + 1, append(ends, head)[1]}, false)
		if remedyFor(err) == stayShallow {
			// The gap can never be read from this provider, and a range must have none: begin anew.
			for _, payee := range payees {
				s.scanned[payee] = s.nothing()
			}
		} else if err != nil {
			return err
		}
	}
}

// backFill moves the largest group back until it joins the next. Always serving
// the newest payee first would keep the others from ever finishing.
func (s *scan) backFill(ctx context.Context) error {
	floor := s.summary.From.Number
	for {
		groups, starts := s.groupBy(func(b blocks) (int64, bool) { return b.from, b.from > floor })
		if len(starts) == 0 {
			return nil
		}
		pick := 0
		for i, start := range starts {
			if len(groups[start]) >= len(groups[starts[pick]]) {
				pick = i
			}
		}
		payees, left := groups[starts[pick]], blocks{floor, starts[pick] - 1}
		if pick > 0 {
			left.from = starts[pick-1]
		}
		err := s.read(ctx, payees, left, true)
		if remedyFor(err) == stayShallow {
			s.summary.Refusal, floor = err.Error(), s.scanned[payees[0]].from
		} else if err != nil {
			return err
		}
	}
}

// groupBy gathers the payees that stand at the same block, and lists those blocks in rising order.
func (s *scan) groupBy(position func(blocks) (block int64, wanted bool)) (map[int64][]string, []int64) {
	groups := map[int64][]string{}
	for payee, scanned := range s.scanned {
		if block, wanted := position(scanned); wanted {
			groups[block] = append(groups[block], payee)
		}
	}
	return groups, slices.Sorted(maps.Keys(groups))
}

// read scans a range that adjoins the payees' own. It saves after one piece and then
// ever more rarely, so that even a provider that allows few calls brings progress.
func (s *scan) read(ctx context.Context, payees []string, left blocks, backwards bool) error {
	for pieces := 1; left.size() > 0; pieces = min(2*pieces, mostPiecesPerSave) {
		done := blocks{left.to + 1, left.from - 1}
		var held flows
		var failure error
		for n := 0; n < pieces && left.size() > 0 && len(held.in)+len(held.out) < mostTransfersHeld; n++ {
			piece, found, err := s.client.nextPiece(ctx, payees, left, backwards)
			if failure = err; err != nil {
				break
			}
			held = flows{append(held.in, found.in...), append(held.out, found.out...)}
			done = blocks{min(done.from, piece.from), max(done.to, piece.to)}
			if backwards {
				left.to = piece.from - 1
			} else {
				left.from = piece.to + 1
			}
		}
		if done.size() > 0 {
			if err := s.save(ctx, payees, done, held); err != nil && failure == nil {
				return err
			}
		}
		if failure != nil {
			return failure
		}
	}
	return nil
}

func (s *scan) save(ctx context.Context, payees []string, done blocks, found flows) (err error) {
	var saved store.BlockRange
	if saved.From, err = s.client.block(ctx, blockNumber(done.from)); err != nil {
		return err
	}
	if saved.To, err = s.client.block(ctx, blockNumber(done.to)); err != nil {
		return err
	}
	if err := s.inflows.SaveScan(ctx, payees, saved, found.in, found.out); err != nil {
		return err
	}
	s.summary.Transfers += len(found.in)
	for _, payee := range payees {
		s.scanned[payee] = blocks{min(s.scanned[payee].from, done.from), max(s.scanned[payee].to, done.to)}
	}
	if s.progress != nil {
		total := blocks{s.summary.From.Number, s.summary.To.Number}.size()
		least := total
		for _, scanned := range s.scanned {
			least = min(least, scanned.size())
		}
		s.progress(int(least), int(total))
	}
	return nil
}
