package quota

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcplookout/lookout/internal/memory"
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

func isBusy(err error, says string) bool {
	busy, ok := errors.AsType[BusyError](err)
	return ok && strings.Contains(busy.Error(), says)
}

func TestAFloodDelaysAnotherCallerByOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, began := NewTurns(), time.Now()
		turns.pages.width = 1
		var flood sync.WaitGroup
		for range 500 {
			flood.Go(func() {
				if err := turns.Page(from(t.Context(), 1), lasting(time.Second)); err != nil && (!isBusy(err, "pages are built 1 at a time") || time.Since(began) != timeout) {
					t.Errorf("after %v: %v", time.Since(began), err)
				}
			})
		}
		synctest.Wait()
		if err := turns.Call(from(t.Context(), 1), lasting(0)); err != nil || time.Since(began) > 0 {
			t.Errorf("a call waited %v for pages: %v", time.Since(began), err)
		}
		// It waits for the one under way, and for the flood's place in the rota.
		if err := turns.Page(from(t.Context(), 2), lasting(0)); err != nil || time.Since(began) != 2*time.Second {
			t.Errorf("the other caller waited %v: %v", time.Since(began), err)
		}
		flood.Wait()
		if l := &turns.pages; l.inside+len(l.rota)+len(l.waiting) != 0 {
			t.Errorf("%d are still inside, and %v still wait", l.inside, l.rota)
		}
	})
}

func TestLargeWorkGoesOneAtATimeAndHoldsNoOtherTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns, began := NewTurns(), time.Now()
		results := make(chan error, 40)
		for i := range cap(results) {
			go func() {
				results <- turns.Call(from(t.Context(), byte(i)), func(ctx context.Context) error {
					if err := Enlarge(ctx); err != nil {
						return err
					}
					time.Sleep(2 * time.Second)
					return Enlarge(ctx)
				})
			}()
		}
		synctest.Wait()
		if err := turns.Call(t.Context(), lasting(0)); err != nil || time.Since(began) > 0 {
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
		if served != 3 || turns.large.inside+turns.calls.inside != 0 {
			t.Errorf("%d were served in 5 s, and %d turns are still taken", served, turns.large.inside+turns.calls.inside)
		}
	})
}

func TestLargeWorkAndAHeavyRunDoNotGoOnTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns()
		judged, _ := memory.Heavy(t.Context())
		during := turns.Call(t.Context(), Enlarge)
		judged()
		if after := turns.Call(t.Context(), Enlarge); !isBusy(during, "large tool lists") || after != nil {
			t.Errorf("during the run: %v; after it: %v", during, after)
		}
	})
}

func TestWorkThatHangsIsGivenUpAsOurFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns()
		for want, first := range map[time.Duration]func(context.Context){turnLength: func(context.Context) {}, longTurn: StepAside} {
			began := time.Now()
			_ = turns.Call(t.Context(), func(ctx context.Context) error {
				first(ctx)
				if <-ctx.Done(); time.Since(began) != want || CallerLeft(ctx) || (turns.calls.inside == 0) != (want == longTurn) {
					t.Errorf("ended after %v by %v, with %d inside", time.Since(began), context.Cause(ctx), turns.calls.inside)
				}
				return nil
			})
		}
	})
}

func TestACallerWhoLeavesGivesUpItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := NewTurns()
		turns.calls.width = 1
		go func() { _ = turns.Call(t.Context(), lasting(2*time.Second)) }()
		synctest.Wait()
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if err := turns.Call(ctx, lasting(0)); !errors.Is(err, context.Canceled) || !CallerLeft(ctx) || len(turns.calls.rota) != 0 {
			t.Errorf("%v, with a rota of %q", err, turns.calls.rota)
		}
		time.Sleep(2 * time.Second)
	})
}
