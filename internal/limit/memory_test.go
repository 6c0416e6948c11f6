package limit

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// talk stands for a probe that comes to hold so many bytes, and then waits on its server.
func talk(ctx context.Context, bytes int, wait time.Duration, charged func(int)) error {
	for held := 0; held < bytes; held += 16 << 10 {
		began := time.Now()
		if err := ChargeValues(ctx, 16<<10/perValue); err != nil {
			return err
		}
		if time.Since(began) > 0 {
			panic("a run waited for memory while it talked to its server")
		}
		charged(16 << 10)
	}
	time.Sleep(wait)
	return ctx.Err()
}

func TestEveryRunEndsAndTheSumStaysBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const runs, largest = 1000, 40 << 20
		const bound = runs*allowance + runMemory + largest
		random := rand.New(rand.NewPCG(1, 2))
		var mu sync.Mutex
		var sum, peak, asked int64
		var all sync.WaitGroup
		for range runs {
			bytes, wait := largest>>random.IntN(12), time.Duration(random.IntN(10_000))*time.Millisecond
			asked += int64(bytes)
			all.Go(func() {
				ctx, release := Open(t.Context())
				defer release()
				var mine int64
				charged := func(n int) {
					mu.Lock()
					defer mu.Unlock()
					mine, sum = mine+int64(n), sum+int64(n)
					peak = max(peak, sum)
				}
				attempts := 0
				_, err := Fit(ctx, func(ctx context.Context) (bool, error) {
					attempts++
					err := talk(ctx, bytes, wait, charged)
					if err != nil {
						charged(-int(mine))
					}
					return true, err
				})
				done, judgeErr := Judge(ctx)
				if err != nil || judgeErr != nil || attempts > 6 {
					t.Errorf("%v and %v after %d attempts", err, judgeErr, attempts)
					return
				}
				time.Sleep(time.Millisecond)
				done()
				charged(-int(mine))
			})
		}
		all.Wait()
		if peak > bound || asked < 10*bound {
			t.Errorf("held %d at once of %d in all, with a bound of %d", peak, asked, bound)
		}
		if memory.reserved != 0 || memory.oversize != nil || len(memory.waiting) != 0 {
			t.Errorf("%d bytes were not given back, and %d runs still wait", memory.reserved, len(memory.waiting))
		}
	})
}

func TestDrippingHostsDoNotDelaySmallerRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crowd, disperse := context.WithCancel(t.Context())
		run := func(ctx context.Context, bytes int, wait time.Duration) error {
			ctx, release := Open(ctx)
			defer release()
			_, err := Fit(ctx, func(ctx context.Context) (bool, error) { return true, talk(ctx, bytes, wait, func(int) {}) })
			return err
		}
		var all sync.WaitGroup
		for range 500 {
			all.Go(func() {
				if err := run(crowd, 12<<20, 10*time.Second); err != nil && !errors.Is(err, context.Canceled) {
					t.Error(err)
				}
			})
		}
		time.Sleep(time.Minute)
		for _, bytes := range []int{allowance, 200 << 10, 1 << 20} {
			if began := time.Now(); run(t.Context(), bytes, 0) != nil || time.Since(began) > 0 {
				t.Errorf("a run of %d bytes waited %v", bytes, time.Since(began))
			}
		}
		disperse()
		all.Wait()
	})
}

func TestWhatIsCharged(t *testing.T) {
	const size = 100 << 10
	head := func(inBody bool) func(context.Context) io.Reader {
		return func(ctx context.Context) io.Reader {
			ours, theirs := net.Pipe()
			go func() { _, _ = theirs.Write(make([]byte, size)); _ = theirs.Close() }()
			h := new(Head)
			if inBody {
				h.End()
			}
			return h.Watch(ctx, ours)
		}
	}
	for name, c := range map[string]struct {
		source func(context.Context) io.Reader
		want   int
	}{
		"a body":         {func(ctx context.Context) io.Reader { return Reader(ctx, strings.NewReader(strings.Repeat("x", size))) }, perByte * size},
		"a head":         {head(false), perHeadByte * (size - freeHead)},
		"after the head": {head(true), 0},
	} {
		ctx, release := Open(t.Context())
		n, err := Fit(ctx, func(ctx context.Context) (int64, error) { return io.Copy(io.Discard, c.source(ctx)) })
		if held := runOf(ctx).held; err != nil || n != size || held != c.want {
			t.Errorf("%s: read %d (%v) and was charged %d, want %d", name, n, err, held, c.want)
		}
		release()
	}
}
