package check

import "fmt"

func reachability(e *evidence) Result {
	if !e.seen.Answered() {
		return e.silence()
	}
	if e.attempt == nil {
		for _, x := range e.handshakes() {
			if x.Status != 0 {
				return verified(fmt.Sprintf("The endpoint responded, with HTTP %d.", x.Status))
			}
		}
	}
	return verified("The endpoint responded.")
}
