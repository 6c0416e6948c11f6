// Package contain turns a panic into an error, so that a bug in one piece of work ends only that work.
package contain

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
)

// shownFrames is enough to find a bug, and keeps the error on one line.
const shownFrames = 8

var panics atomic.Int64

// Panics is how many this process has contained.
func Panics() int64 { return panics.Load() }

// Panic is deferred by a function that returns its error through err. It covers one goroutine only.
func Panic(err *error) {
	if cause := recover(); cause != nil {
		panics.Add(1)
		*err = fmt.Errorf("a bug in Lookout: panic: %v, at %s", cause, origin())
	}
}

// Func returns work with its panics contained, as for an errgroup.
func Func(work func() error) func() error {
	return func() (err error) {
		defer Panic(&err)
		return work()
	}
}

// origin names the calls that led to the panic under way, innermost first.
func origin() string {
	callers := make([]uintptr, 4*shownFrames)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	var places []string
	for more := true; more && len(places) < shownFrames; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			places = append(places, fmt.Sprintf("%s/%s:%d", path.Base(path.Dir(frame.File)), path.Base(frame.File), frame.Line))
		}
	}
	return strings.Join(places, " < ")
}
