package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodOfOneErrorIsCountedAndHidesNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log, err := (&logFlags{level: "info"}).logger(&out)
		if err != nil {
			t.Fatal(err)
		}
		for range 100 {
			log.Error().Msg("flood")
			log.Info().Msg("run")
		}
		log.Warn().Msg("other")
		time.Sleep(floodWindow)
		log.Error().Msg("flood")
		for text, want := range map[string]int{`"flood"`: mostAlike + 1, `"run"`: 100, `"other"`: 1, `"left_out":97`: 1} {
			if got := strings.Count(out.String(), text); got != want {
				t.Errorf("%s is there %d times, want %d", text, got, want)
			}
		}
	})
}
