package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the pages of the binary that are mapped so far. Starting touches some of every
// package, about 20 MiB in all, and a guard goes on to use a few. Those come back from the page cache.
func unmapProgram() {
	maps, _ := os.ReadFile("/proc/self/smaps") // Without it the pages only stay.
	program, _ := os.Executable()
	var start, end uintptr
	var access string
	for line := range strings.Lines(string(maps)) {
		if strings.HasSuffix(line, " "+program+"\n") {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		} else if copied, found := strings.CutPrefix(line, "Anonymous:"); found {
			// A page that a loader or a debugger wrote to is not in the file.
			if strings.HasPrefix(access, "r-") && strings.TrimSpace(copied) == "0 kB" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
			access = ""
		}
	}
}
