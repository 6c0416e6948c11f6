package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// logFlags say how much is logged. Logs are for people on a terminal, and JSON lines anywhere else.
type logFlags struct{ level string }

func (f *logFlags) register(cmd *cobra.Command, level zerolog.Level) {
	cmd.Flags().StringVar(&f.level, "log-level", level.String(), "the least `level` that is logged: debug, info, warn or error")
}

func (f *logFlags) logger(stderr io.Writer) (zerolog.Logger, error) {
	level, err := zerolog.ParseLevel(f.level)
	if err != nil {
		return zerolog.Nop(), fmt.Errorf("there is no log level %q; use debug, info, warn or error", f.level)
	}
	out := stderr
	if isTerminal(stderr) {
		out = zerolog.ConsoleWriter{Out: stderr, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).With().Timestamp().Logger(), nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
