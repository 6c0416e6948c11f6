package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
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

// print writes a result as JSON under --json, and through text otherwise.
func (a *app) print(result any, text func(w io.Writer)) error {
	if a.json {
		return a.printJSON(result)
	}
	text(a.stdout)
	return nil
}

func (a *app) printJSON(result any) error {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return err
	}
	_, err := a.stdout.Write(indented(compact.Bytes()))
	return err
}
