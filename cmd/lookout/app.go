package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/text"
)

// app is what every command shares. Results go to stdout; logs and progress go to stderr.
//
// A command returns exitStatus(exitFinding) or exitStatus(exitTrouble) once it has printed its
// result. Any other error is printed and gives exitTrouble.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	unabridged     bool
}

// jsonFlag gives a command that prints its --json flag.
func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
}

// print writes a result as JSON under --json, and through words otherwise.
func (a *app) print(result any, words func(w io.Writer)) error {
	if a.json {
		return a.printJSON(result)
	}
	words(a.stdout)
	return nil
}

func (a *app) printJSON(result any) error {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	_, err := a.stdout.Write(text.Indent(compact.Bytes(), maxListFile))
	return err
}
