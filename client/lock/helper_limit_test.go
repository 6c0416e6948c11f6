package lock

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAHeadersHelperThatPrintsOver64KiBLeavesItsServerUnread(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is written for sh")
	}
	server := testbed.NewServer(t)
	server.SetMode(testbed.AuthGated)
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q, "headersHelper": "cat headers"}`, server.URL))
	b.RunCommands, b.UseCredentials = true, true
	prints := func(size int) {
		b.write("headers", fmt.Sprintf("%-*s", size, `{"Authorization": "Bearer `+testbed.Token+`"}`))
	}
	prints(64 << 10)
	b.lock(0)
	if b.audit(0).Servers[0].ToolCount == nil {
		t.Fatal("at the limit, the server was not read")
	}
	// The second is more than a pipe holds, so the helper dies of the refusal.
	for _, size := range []int{64<<10 + 1, 500_000} {
		prints(size)
		requests := server.RequestCount()
		if got := b.audit(2).Servers[0]; !strings.Contains(got.Message, "headersHelper printed over the limit of 64 KiB") || server.RequestCount() != requests {
			t.Errorf("with %d bytes, after %d requests: %+v", size, server.RequestCount()-requests, got)
		}
	}
}
