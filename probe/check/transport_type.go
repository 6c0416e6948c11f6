package check

import (
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

func transportType(e *evidence) Result {
	x, found := e.transportWitness()
	if !found {
		return e.withoutHandshake()
	}
	name := "Streamable HTTP"
	switch x.Transport {
	case observation.SSE:
		name = "HTTP+SSE, which is deprecated"
	case observation.Stdio:
		name = "stdio"
	}
	if x.Challenged() {
		return verified("An auth challenge came over " + name + ".")
	}
	return verified("The server answered over " + name + ".")
}

// transportWitness returns the exchange that shows which transport the server speaks.
func (e *evidence) transportWitness() (exchange, bool) {
	if e.attempt != nil {
		return e.attempt.handshake, true
	}
	tries := e.handshakes()
	for _, x := range tries {
		if x.Challenged() {
			return x, true
		}
	}
	for _, x := range tries {
		if x.Match != wire.NoMatch && !x.Throttled() {
			return x, true
		}
	}
	return exchange{}, false
}
