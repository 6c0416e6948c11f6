package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

// ErrJobHeld is returned when another process is doing the same work.
var ErrJobHeld = errors.New("another process is doing this now")

const jobLease = 30 * time.Second

// PeriodicJob is the record of a piece of periodic work, such as a catalogue's sync.
type PeriodicJob struct {
	Name string
	// TriedAt is when the latest attempt that ended had begun, and DoneAt when the latest good one had.
	TriedAt, DoneAt time.Time
	heldUntil       time.Time
}

// Held reports whether a process is at it now.
func (d PeriodicJob) Held() bool {
	left := time.Until(d.heldUntil)
	return left > 0 && left < 2*jobLease
}

// Periodic returns every periodic job that was ever begun.
func (s Jobs) Periodic(ctx context.Context) ([]PeriodicJob, error) {
	return list(ctx, s.reader, func(row scanner) (d PeriodicJob, err error) {
		err = row.Scan(&d.Name, timeColumn{&d.TriedAt}, timeColumn{&d.DoneAt}, timeColumn{&d.heldUntil})
		return d, err
	}, `SELECT name, tried_at, done_at, held_until FROM duties ORDER BY name`)
}

// RunPeriodic runs work while no other process does, and records it as begun at now. If this process
// dies, the job is free again in half a minute. It gives ErrJobHeld without waiting.
func (s Jobs) RunPeriodic(ctx context.Context, name string, now time.Time, work func(context.Context) error) error {
	holder := rand.Int64()
	if err := s.holdJob(ctx, name, holder); err != nil {
		return err
	}
	held, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for renew := time.Tick(jobLease / 3); ; {
			select {
			case <-held.Done():
				return
			case <-renew:
				if err := s.holdJob(held, name, holder); errors.Is(err, ErrJobHeld) {
					stop(err)
				}
			}
		}
	})
	err := work(held) // should it panic, the lease runs out
	stop(nil)
	renewing.Wait()

	var tried, done time.Time
	if ctx.Err() == nil {
		tried = now // work that a shutdown cut short is due again at the next start
	}
	if err == nil {
		tried, done = now, now
	}
	release, cancel := context.WithTimeout(context.WithoutCancel(ctx), jobLease)
	defer cancel()
	return errors.Join(err, s.exec(release, `UPDATE duties SET holder = NULL, held_until = 0, tried_at = coalesce($3, tried_at), done_at = coalesce($4, done_at)
		WHERE name = $1 AND holder = $2`, name, holder, millis(tried), millis(done)))
}

func (s Jobs) holdJob(ctx context.Context, name string, holder int64) error {
	now := time.Now()
	return s.write(ctx, func(t *tx) {
		// A lease that ends too far ahead was taken before the clock was set back.
		t.execOr(ctx, ErrJobHeld, `INSERT INTO duties (name, holder, held_until) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
			WHERE duties.holder = $2 OR duties.held_until NOT BETWEEN $4 AND $5`,
			name, holder, millis(now.Add(jobLease)), millis(now), millis(now.Add(2*jobLease)))
	})
}
