package check

import (
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/probe/observation"
)

func latencyProfile(e *evidence) Result {
	l := e.latency()
	if l == nil {
		return e.silence()
	}
	message := fmt.Sprintf("p50 %d ms, p95 %d ms over %s", l.P50Millis, l.P95Millis, count(l.N, "request"))
	if e.medium == observation.Stdio {
		message += ", start-up included"
	}
	return verified(message + ".")
}

func (e *evidence) latency() *Latency {
	var times []int
	for _, x := range e.talk {
		if x.Millis > 0 && x.Step != observation.Resume {
			times = append(times, x.Millis)
		}
	}
	if len(times) == 0 {
		return nil
	}
	slices.Sort(times)
	nearestRank := func(percent int) int { return times[(percent*len(times)+99)/100-1] }
	return &Latency{P50Millis: nearestRank(50), P95Millis: nearestRank(95), N: len(times)}
}
