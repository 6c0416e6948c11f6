package limit

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func from(ctx context.Context, client byte) context.Context {
	return WithCaller(ctx, netip.AddrFrom4([4]byte{192, 0, 2, client}))
}

func lasting(d time.Duration) func(context.Context) error {
	return func(context.Context) error {
		time.Sleep(d)
		return nil
	}
}

func idle(p *Pool, slots int64) bool {
	if !p.all.TryAcquire(slots) {
		return false
	}
	p.all.Release(slots)
	return true
}

func isBusy(err error, says string) bool {
	busy, ok := errors.AsType[BusyError](err)
	return ok && strings.Contains(busy.Error(), says)
}

func TestAFloodDelaysAnotherCallerByOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := NewPool("pages", 1), time.Now()
		var flood sync.WaitGroup
		for range 500 {
			flood.Go(func() {
				if err := pool.Answer(from(t.Context(), 1), lasting(time.Second)); err != nil && (!isBusy(err, "pages are built 1 at a time") || time.Since(began) != slotTimeout) {
					t.Errorf("after %v: %v", time.Since(began), err)
				}
			})
		}
		synctest.Wait()
		// It waits only for the one under way.
		if err := pool.Answer(from(t.Context(), 2), lasting(0)); err != nil || time.Since(began) != time.Second {
			t.Errorf("the other caller waited %v: %v", time.Since(began), err)
		}
		flood.Wait()
		if !idle(pool, 1) {
			t.Error("a slot was not given back")
		}
	})
}

func TestLargeWorkGoesOneAtATimeAndHoldsNoOtherSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := NewPool("calls", 8), time.Now()
		results := make(chan error, 40)
		for i := range cap(results) {
			go func() {
				results <- pool.Answer(from(t.Context(), byte(i)), func(ctx context.Context) error {
					if err := Enlarge(ctx); err != nil {
						return err
					}
					time.Sleep(2 * time.Second)
					return Enlarge(ctx)
				})
			}()
		}
		synctest.Wait()
		if err := pool.Answer(t.Context(), lasting(0)); err != nil || time.Since(began) > 0 {
			t.Errorf("a small call waited %v: %v", time.Since(began), err)
		}
		served := 0
		for range cap(results) {
			if err := <-results; err == nil {
				served++
			} else if !isBusy(err, "large tool lists are built 1 at a time") {
				t.Error(err)
			}
		}
		if served != 3 || !idle(large, 1) || !idle(pool, 8) {
			t.Errorf("%d were served in 5 s, or a slot is still taken", served)
		}
	})
}

func TestALargeRunKeepsOutLargeWorkAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		judge := func(bytes int) (context.Context, func()) {
			ctx, release := Open(t.Context())
			t.Cleanup(release)
			runOf(ctx).held = bytes
			done, err := Judge(ctx)
			if err != nil {
				t.Error(err)
			}
			return ctx, done
		}
		_, judged := judge(largeRun + 1)
		enlarged := make(chan error, 8)
		for range cap(enlarged) { // small runs whose stored lists are large
			go func() {
				ctx, done := judge(0)
				defer done()
				enlarged <- Enlarge(ctx)
			}()
		}
		pool := NewPool("calls", 8)
		during := pool.Answer(t.Context(), Enlarge)
		time.Sleep(time.Hour)
		if !isBusy(during, "large tool lists") || len(enlarged) > 0 || !idle(judging, 4) {
			t.Errorf("during the run an answer got %v, and %d runs stopped waiting", during, len(enlarged))
		}
		judged()
		for range cap(enlarged) {
			if err := errors.Join(<-enlarged, pool.Answer(t.Context(), Enlarge)); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestWorkThatHangsIsGivenUpAsOurFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool("calls", 8)
		for want, first := range map[time.Duration]func(context.Context){answerTimeout: func(context.Context) {}, longTimeout: ReleaseSlot} {
			began := time.Now()
			_ = pool.Answer(t.Context(), func(ctx context.Context) error {
				first(ctx)
				if <-ctx.Done(); time.Since(began) != want || CallerLeft(ctx) || idle(pool, 8) != (want == longTimeout) {
					t.Errorf("ended after %v by %v", time.Since(began), context.Cause(ctx))
				}
				return nil
			})
		}
	})
}

func TestACallerWhoLeavesStopsWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool("calls", 1)
		go func() { _ = pool.Answer(t.Context(), lasting(2*time.Second)) }()
		synctest.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if err := pool.Answer(ctx, lasting(0)); !errors.Is(err, context.Canceled) || !CallerLeft(ctx) {
			t.Error(err)
		}
		time.Sleep(2 * time.Second)
	})
}

func TestTransfersAreBoundedForEachCallerAndInAll(t *testing.T) {
	transfers := NewTransfers()
	release, err := transfers.Hold(from(t.Context(), 1), 100<<20)
	if err != nil {
		t.Fatalf("what is larger than the limits, alone: %v", err)
	}
	for i, step := range []struct {
		client byte
		bytes  int
		held   bool
	}{
		{1, allowance, true}, {1, allowance + 1, false}, {2, 100 << 20, false}, {2, 8 << 20, true}, {3, 8 << 20, true}, {4, 1 << 20, false}, {4, allowance, true},
	} {
		if _, err := transfers.Hold(from(t.Context(), step.client), step.bytes); step.held != (err == nil) || !step.held && !isBusy(err, "64 MiB in all") {
			t.Errorf("step %d: %v", i, err)
		}
	}
	release()
	if _, err := transfers.Hold(from(t.Context(), 1), 48<<20); err != nil {
		t.Errorf("after the release: %v", err)
	}
}
