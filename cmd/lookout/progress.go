package main

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress returns a bar on stderr that shows only on a terminal, and clears itself when finished.
// A total of -1 is unknown.
func (a *app) progress(what string, total int64) *progressbar.ProgressBar {
	out := a.stderr
	if !isTerminal(out) {
		out = io.Discard
	}
	return progressbar.NewOptions64(total, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(what), progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
		// Otherwise the library turns the spinner on a goroutine of its own, which races with ours.
		progressbar.OptionSetSpinnerChangeInterval(0))
}

// counter is progress for work that learns its total as it goes. A total of 0 is unknown.
func (a *app) counter(what string) (advance func(done, total int64), finish func()) {
	bar := a.progress(what, -1)
	return func(done, total int64) {
		if total > 0 && total != bar.GetMax64() {
			bar.ChangeMax64(total)
		}
		_ = bar.Set64(done)
	}, func() { _ = bar.Finish() }
}
