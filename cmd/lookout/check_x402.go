package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/probe/x402/unpaid"
)

func registerX402(cmd *cobra.Command, on *bool, method *string, usage string) {
	cmd.Flags().BoolVar(on, "x402", false, usage)
	cmd.Flags().StringVar(method, "method", "", "with --x402, the resource's method: `GET|POST` (default GET; a POST's body is {})")
}

func (a *app) checkX402(cmd *cobra.Command, flags checkFlags, args []string) error {
	for _, name := range []string{"header", "profile", "env", "baseline", "save", "fail-on", "sarif", "markdown", "allow-net"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for MCP servers, and cannot go with --x402", name)
		}
	}
	if a.json = flags.output.format == "json"; !a.json && flags.output.format != "text" {
		return errors.New("with --x402, --format takes text or json")
	}
	if len(args) != 1 {
		return errors.New("--x402 takes one resource's URL")
	}
	_, address, err := unpaid.ParseResource(args[0], flags.method)
	if err != nil {
		return err
	}
	seen, err := unpaid.ProbeOne(cmd.Context(), args[0], flags.method, netguard.UserAgent(""))
	if err != nil {
		return err
	}
	result := x402.Judge(seen).Results[0]
	result.URL = redact.RecordedURL(address)
	challenge := term.Challenge{Target: result.URL, ObservedAt: seen.ObservedAt, Result: result, Message: result.Reason.Message()}
	switch err := a.print(challenge, func(w io.Writer) { term.New(w).Challenge(challenge) }); {
	case err != nil || result.Valid():
		return err
	case result.ChallengeValid != nil && *result.StatusCode == http.StatusPaymentRequired:
		return exitStatus(exitFinding)
	}
	return exitStatus(exitTrouble)
}
