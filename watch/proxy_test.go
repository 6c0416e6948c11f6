package watch

import (
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestBehindAProxyOnlyAnotherHostBehindItShowsThatAFailureIsTheirs(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1") // the hosts listen on loopback, so it is never asked
	t.Setenv("NO_PROXY", "host0.example")
	for down, want := range map[int]map[string]int{1: {silent: 1}, 2: {vantageFault: 1}} {
		r := newSerialRig(t, endless)
		servers := r.remoteServers(3)
		r.runAll()
		setModes(servers[3-down:], testbed.Down)
		r.expect("outcomes", r.run(r.slot(3)), want)
	}
}
