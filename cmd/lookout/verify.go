package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/keys"
)

const maxKeyDocumentBytes = 1 << 20

func newVerifyCommand(a *app) *cobra.Command {
	var keysFile, envelopeFile, bundleFile string
	cmd := &cobra.Command{
		Use:   "verify --keys FILE (--envelope FILE | --bundle FILE)",
		Short: "Verify a signed run offline, and judge it again",
		Long: `Checks a signature against a key document, with no network and no database.
For a bundle it also checks the log proof and every digest, and runs all checks again.

Exit status: 0 it verifies, 1 it does not, 2 a file could not be read or is from a newer
version, or the run was judged by another version of the checks, from which this one differs.`,
		Example: `  lookout keys > keys.json
  lookout attestation acme/tides --bundle run.json
  lookout verify --keys keys.json --bundle run.json`,
		DisableFlagsInUseLine: true,
		Args:                  takes(0, 0),
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		switch {
		case keysFile == "":
			return errors.New("name the key document with --keys FILE; 'lookout keys' prints it, and an observatory serves it at /.well-known/lookout-keys.json")
		case (envelopeFile == "") == (bundleFile == ""):
			return errors.New("name one thing to verify, with either --envelope FILE or --bundle FILE")
		case keysFile == file.Stdin && envelopeFile+bundleFile == file.Stdin:
			return errors.New("only one file can come from standard input")
		}
		limitMemory()
		result, err := verifyFile(keysFile, envelopeFile+bundleFile, bundleFile != "")
		if err != nil {
			return err
		}
		if err := a.print(result, func(w io.Writer) { printVerification(w, result) }); err != nil || result.Verified {
			return err
		}
		if len(result.Failures()) == 0 {
			return exitStatus(exitTrouble)
		}
		return exitStatus(exitFinding)
	}
	cmd.Flags().StringVar(&keysFile, "keys", "", "the observatory's key document, as a `FILE`")
	cmd.Flags().StringVar(&envelopeFile, "envelope", "", "a `FILE` with an envelope, or with an answer of get_attestation")
	cmd.Flags().StringVar(&bundleFile, "bundle", "", "a `FILE` from 'lookout attestation --bundle'")
	a.jsonFlag(cmd)
	return cmd
}

func readKeyDocument(path string) (*keys.Document, error) {
	return file.Parse(path, maxKeyDocumentBytes, keys.ParseDocument)
}

func verifyFile(keysFile, path string, isBundle bool) (*replay.Result, error) {
	document, err := readKeyDocument(keysFile)
	if errors.Is(err, keys.ErrInconsistent) {
		return replay.RefusedKeys(err), nil
	} else if err != nil {
		return nil, err
	}
	return file.Parse(path, replay.MaxFileBytes, func(text []byte) (*replay.Result, error) {
		if isBundle {
			bundle, err := replay.ParseBundle(text)
			if err != nil {
				return nil, err
			}
			return replay.VerifyBundle(bundle, document), nil
		}
		envelope, proof, err := replay.ParseEnvelope(text)
		if err != nil {
			return nil, err
		}
		return replay.VerifyEnvelope(envelope, proof, document), nil
	})
}

func printVerification(w io.Writer, result *replay.Result) {
	styles := map[replay.Outcome]term.Style{
		replay.Passed: term.Good, replay.Failed: term.Bad, replay.Skipped: term.Faint,
		replay.Noted: term.Warning, replay.Undecided: term.Warning,
	}
	var rows [][]term.Span
	for _, step := range result.Steps {
		rows = append(rows, []term.Span{styles[step.Outcome].Of(string(step.Outcome)), term.Strong.Of(step.Name), term.Plain.Of(step.Detail)})
		for _, difference := range step.Differences {
			rows = append(rows, []term.Span{{}, {}, term.Plain.Of("- " + difference)})
		}
	}
	p := term.New(w)
	p.Table(rows...)
	p.Gap()
	if !result.Verified && len(result.Failures()) == 0 {
		p.Line(0, term.Warning.Of("Undecided."), term.Plain.Of(" The signature holds, but another version of Lookout made it. Verify it with that version."))
		return
	}
	if !result.Verified {
		var parts []string
		for _, step := range result.Failures() {
			parts = append(parts, step.Name)
		}
		p.Line(0, term.Bad.Of("Does not verify: "+strings.Join(parts, ", ")+"."))
		return
	}
	// The reader must see what was verified: a sound bundle may be about another server.
	payload, _ := canon.Parse(result.Payload)
	p.Line(0, term.Good.Of("Verified."), term.Plain.Of(" The observatory did sign this; that is no verdict on the server."))
	p.Fields(
		term.Field{Label: "about", Value: payload.Get("endpoint_url").Text() + payload.Get("target").Text()},
		term.Field{Label: "backtest", Value: payload.Get("quarter").Text()},
		term.Field{Label: "at", Value: payload.Get("observed_at").Text()},
		term.Field{Label: "run", Value: payload.Get("run_id").Text()},
		term.Field{Label: "surface", Value: payload.Get("surface_fingerprint").Text()},
	)
	if payload.Get("vantage_fault").Present() {
		p.Line(0, term.Warning.Of("note: "), term.Plain.Of("the observatory took this run's silence to be its own, so it says nothing of the server"))
	}
}
