package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/file"
)

// outputFlags say in which forms audit, check and diff give their report.
type outputFlags struct{ format, sarifFile, markdownFile string }

func (f *outputFlags) register(a *app, cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", "text", "what is printed: `text|json|markdown|sarif`")
	cmd.Flags().StringVar(&f.sarifFile, "sarif", "", "also write SARIF to `FILE`")
	cmd.Flags().StringVar(&f.markdownFile, "markdown", "", "also write Markdown to `FILE`")
	a.jsonFlag(cmd)
}

// complete also keeps a closed pipe from ending the process, which still has files to write and a status to give.
func (f *outputFlags) complete(a *app) error {
	if f.format = strings.ToLower(f.format); a.json && f.format == "text" {
		f.format = "json"
	}
	if !slices.Contains([]string{"text", "json", "markdown", "sarif"}, f.format) {
		return fmt.Errorf("there is no format %q; use text, json, markdown or sarif", f.format)
	}
	if f.sarifFile == file.Stdin || f.markdownFile == file.Stdin {
		return errors.New("--sarif and --markdown need a file's name; --format chooses what is printed")
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // an ignored signal would be ignored by the servers too
	return nil
}

// writers give one report in each form.
type writers struct {
	json            any
	text            func(io.Writer)
	markdown, sarif func(io.Writer) error
}

func (f *outputFlags) write(a *app, report writers) error {
	var errs []error
	if f.sarifFile != "" {
		errs = append(errs, file.Stream(f.sarifFile, 0o644, report.sarif))
	}
	if f.markdownFile != "" {
		errs = append(errs, file.Stream(f.markdownFile, 0o644, report.markdown))
	}
	var err error
	switch f.format {
	case "json":
		err = a.printJSON(report.json)
	case "markdown":
		err = report.markdown(a.stdout)
	case "sarif":
		err = report.sarif(a.stdout)
	default:
		report.text(a.stdout)
	}
	if !errors.Is(err, syscall.EPIPE) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
