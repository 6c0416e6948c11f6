package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcplookout/lookout/internal/limit"
)

// logFlags say how much is logged. Logs are for people on a terminal, and JSON lines anywhere else.
type logFlags struct{ level string }

func (f *logFlags) register(cmd *cobra.Command, level zerolog.Level) {
	cmd.Flags().StringVar(&f.level, "log-level", level.String(), "the lowest `LEVEL` that is logged: debug, info, warn or error")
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
	log := zerolog.New(zerolog.SyncWriter(out)).Level(level).With().Timestamp().Logger()
	if level > zerolog.DebugLevel {
		log = log.Hook(floodLimit())
	}
	return log, nil
}

const (
	// An outage fails every run and request in the same way, so a warning or an error is logged
	// mostAlike times in a floodWindow. The next one says how many were left out.
	mostAlike   = 3
	floodWindow = time.Minute
	// mostMessages bounds the memory for messages that are not constants.
	mostMessages = 1000
)

// floodLimit tells warnings and errors apart by their message.
func floodLimit() zerolog.HookFunc {
	var mu sync.Mutex
	logged := limit.NewQuota(mostAlike, floodWindow)
	leftOut, _ := simplelru.NewLRU[string, int](mostMessages, nil) // only a size below one fails
	return func(event *zerolog.Event, level zerolog.Level, message string) {
		if level < zerolog.WarnLevel {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if n, _ := leftOut.Get(message); !logged.Take(message, time.Now()) {
			leftOut.Add(message, n+1)
			event.Discard()
		} else if leftOut.Remove(message) {
			event.Int("left_out", n)
		}
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
