package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/watch"
)

const fullDay = 24 * time.Hour

// keepFlag is a duration that can be given in days too. Zero keeps everything.
type keepFlag time.Duration

func (k *keepFlag) Type() string { return "duration" }

func (k *keepFlag) String() string {
	if *k == 0 {
		return "0"
	}
	return time.Duration(*k).String()
}

func (k *keepFlag) Set(text string) error {
	keep, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		keep = time.Duration(days) * fullDay
	}
	if err != nil || keep != 0 && keep < time.Second {
		return errors.New("give a time such as 90d or 36h, or 0 to keep everything")
	}
	*k = keepFlag(keep)
	return nil
}

// pruneJobs has the job that drops what is older than --keep, if that is set.
func (k *keepFlag) pruneJobs(o *observatory) []watch.PeriodicJob {
	keep := time.Duration(*k)
	if keep == 0 {
		return nil
	}
	return []watch.PeriodicJob{{Name: "prune", Every: min(keep, fullDay), Work: func(ctx context.Context) error {
		before := time.Now().Add(-keep)
		dropped, record, err := o.ledger.Prune(ctx, before)
		if err != nil || record == nil {
			return err
		}
		o.log.Info().Time("before", before).Int64("runs", dropped.Runs).Int64("bodies", dropped.Bodies).Int64("body_bytes", dropped.Bytes).Msg("pruned")
		return o.Retention.Tidy(ctx)
	}}}
}

// finishErasure completes a forget that was cut short.
func finishErasure(ctx context.Context, o *observatory) {
	pending, err := o.Retention.ErasurePending(ctx)
	if pending {
		o.log.Info().Msg("finishing a forget that was cut short")
		err = o.Retention.Compact(ctx)
	}
	if pending && err != nil && ctx.Err() == nil {
		o.log.Error().Err(err).Msg("what was forgotten may still be in the database's files; run lookout forget again")
	}
}
