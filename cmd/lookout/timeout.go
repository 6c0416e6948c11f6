package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

const maxTimeout = 30 * time.Minute

// timeoutValue is a duration that may be written as a bare number of seconds.
type timeoutValue time.Duration

func registerTimeout(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().Var((*timeoutValue)(timeout), "timeout", "the `DURATION` that a server has to start (default 30s), and then to answer (default 10s)")
}

func (v *timeoutValue) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 || timeout > maxTimeout {
		return fmt.Errorf("give a time such as 90s or 2m, up to %.0fm", maxTimeout.Minutes())
	}
	*v = timeoutValue(timeout)
	return nil
}

func (v *timeoutValue) String() string {
	if *v == 0 {
		return ""
	}
	return time.Duration(*v).String()
}

func (*timeoutValue) Type() string { return "duration" }
