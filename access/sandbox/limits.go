//go:build linux || darwin

package sandbox

import (
	"fmt"
	"syscall"
	"time"
)

const (
	maxMemory    = 2 << 30
	maxProcesses = 128
	watchEvery   = 50 * time.Millisecond
)

// usage is what one process takes.
type usage struct {
	pid    int
	memory int64
}

// watch kills the processes that list gives once they pass a limit. Without privileges, a kernel
// offers no limit on a group's memory. The result ends the watch, and says which limit was passed.
func watch(list func() []usage) (stop func() string) {
	stopped, verdict := make(chan struct{}), make(chan string, 1)
	go func() {
		defer close(verdict)
		for ticks := time.Tick(watchEvery); ; {
			select {
			case <-stopped:
				return
			case <-ticks:
			}
			processes := list()
			if limit := passed(processes); limit != "" {
				for _, p := range processes {
					_ = syscall.Kill(p.pid, syscall.SIGKILL)
				}
				verdict <- "Lookout stopped the server at the sandbox's limit of " + limit + "."
				return
			}
		}
	}()
	return func() string {
		close(stopped)
		return <-verdict
	}
}

func passed(processes []usage) string {
	var memory int64
	for _, p := range processes {
		memory += p.memory
	}
	switch {
	case len(processes) > maxProcesses:
		return fmt.Sprintf("%d processes", maxProcesses)
	case memory > maxMemory:
		return fmt.Sprintf("%d GiB of memory", maxMemory>>30)
	}
	return ""
}
