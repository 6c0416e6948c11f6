package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// removalFlags are those of the commands that remove something for good.
type removalFlags struct {
	archiveFlags
	yes bool
}

func (f *removalFlags) register(a *app, cmd *cobra.Command) {
	f.archiveFlags.register(cmd)
	cmd.Flags().BoolVar(&f.yes, "yes", false, "do not ask first")
	a.jsonFlag(cmd)
}

// removalResult is the part of their JSON that says what was done.
type removalResult struct {
	// Removed is false for a preview.
	Removed bool           `json:"removed"`
	Record  *ledger.Record `json:"record"`
	// The sizes are the database's.
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
}

var errNotConfirmed = errors.New("nothing was removed; answer y, or give --yes")

// confirm shows a preview, and asks unless --yes was given. With --json it never asks: the preview is the answer.
func (f *removalFlags) confirm(ctx context.Context, a *app, preview any, show func(*term.Printer), question string) error {
	if f.yes && a.json {
		return nil
	}
	if err := a.print(preview, func(w io.Writer) { show(term.New(w)) }); err != nil || f.yes {
		return err
	}
	if a.json {
		return errors.New("nothing was removed; give --yes")
	}
	fmt.Fprint(a.stderr, question+" This cannot be undone. [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(a.stdin, 100)).ReadString('\n') // no answer is a no
		answers <- line
	}()
	var answer string
	select {
	case <-ctx.Done():
	case answer = <-answers:
	}
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.stderr)
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errNotConfirmed
	}
	return nil
}

// compact gives the space back, and notes the size that is left.
func (r *removalResult) compact(ctx context.Context, archive *archive) (err error) {
	if err = archive.Retention.Compact(ctx); err == nil {
		r.BytesAfter, err = archive.Retention.Size(ctx)
	}
	return err
}

func (r *removalResult) print(p *term.Printer) {
	p.Line(0, term.Plain.Of("The archive took "+size(r.BytesBefore)+", and takes "+size(r.BytesAfter)+" now."))
	switch {
	case r.Record == nil:
	case r.Record.Proof == nil:
		p.Line(0, term.Plain.Of("The signed record of this is queued for the log."))
	default:
		log := map[bool]string{false: "log", true: "private log"}[r.Record.Private]
		p.Line(0, term.Plain.Of("The signed record of this is leaf "+text.Number(int(r.Record.Proof.Index))+" of the "+log+". It names no endpoint."))
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func bodiesOf(amount store.Amount) string {
	noun := " bodies"
	if amount.Bodies == 1 {
		noun = " body"
	}
	return text.Number(int(amount.Bodies)) + noun + " (" + size(amount.Bytes) + ")"
}
