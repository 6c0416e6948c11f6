//go:build unix

package probe_test

import (
	"syscall"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

func TestRunningOutOfDescriptorsIsOurFault(t *testing.T) {
	s := testbed.NewServer(t)
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	seen, err := probe.Run(t.Context(), probe.Options{URL: s.URL, Trusted: true, Budget: patient})
	if restoreErr := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil || restoreErr != nil {
		t.Fatal(err, restoreErr)
	}
	if o := judge(t, seen).blameless().want(check.Reachability, "local_fault"); !seen.LocalFault() || o.Facts.Outcome != "" {
		t.Errorf("letter %q", o.Facts.Outcome)
	}
}
