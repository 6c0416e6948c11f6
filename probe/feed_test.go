package probe

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// On its own goroutine a panic would end the process.
func TestAReadersPanicReachesTheCaller(t *testing.T) {
	for name, use := range map[string]func(*feed){
		"await": func(f *feed) { (&run{ctx: t.Context()}).await(f, &reply{}, time.Now(), time.Now().Add(time.Hour)) },
		"drain": (*feed).drain,
	} {
		func() {
			defer func() {
				if cause := fmt.Sprint(recover()); !strings.Contains(cause, "our bug") {
					t.Errorf("%s: recovered %s", name, cause)
				}
			}()
			use(newFeed(func() ([]byte, error) { panic("our bug") }))
		}()
	}
}
