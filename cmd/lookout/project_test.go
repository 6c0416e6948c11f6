package main

import (
	"os"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

// fillCommand is "fill FILE...". It replaces each @NAME@ in the files with that variable, so that
// a config can name a mock and still have references of its own.
func fillCommand(ts *testscript.TestScript, _ bool, files []string) {
	placeholder := regexp.MustCompile(`@[A-Z_0-9]+@`)
	for _, file := range files {
		text := placeholder.ReplaceAllStringFunc(ts.ReadFile(file), func(name string) string { return ts.Getenv(name[1 : len(name)-1]) })
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644))
	}
}
