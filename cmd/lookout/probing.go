package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/watch"
	"github.com/mcplookout/lookout/watch/record"
)

// probingFlags say how signed runs are made, for serve and run alike.
type probingFlags struct {
	workers   int
	hostGap   time.Duration
	allowNet  []string
	vantage   string
	publicURL string
	packages  packageFlags
}

func (f *probingFlags) register(cmd *cobra.Command) {
	f.packages.register(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.workers, "workers", watch.DefaultWorkers, "make up to `N` runs at once, not counting those that wait on a silent host")
	flags.DurationVar(&f.hostGap, "host-gap", watch.DefaultHostGap, "the `DURATION` of the pause between two runs on one host")
	flags.StringSliceVar(&f.allowNet, "allow-net", nil, "a non-public `CIDR` range that catalogues' endpoints may be in")
	flags.StringVar(&f.vantage, "vantage", record.DefaultVantage, "the `NAME` of the place that runs are made from, stated in each envelope")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` at which others reach this instance; the probe's User-Agent links to it")
}

// recorderOptions checks the flags, before anything is opened.
func (f *probingFlags) recorderOptions() (record.Options, error) {
	switch {
	case f.workers < 1:
		return record.Options{}, errors.New("--workers must be at least 1")
	case f.hostGap < 0:
		return record.Options{}, errors.New("--host-gap cannot be negative")
	}
	if err := f.packages.parse(); err != nil {
		return record.Options{}, err
	}
	allow, err := netguard.ParseRanges(f.allowNet)
	if err != nil {
		return record.Options{}, fmt.Errorf("--allow-net: %w", err)
	}
	if f.publicURL != "" {
		address, err := netguard.ParseURL(f.publicURL)
		if err != nil {
			return record.Options{}, fmt.Errorf("--public-url: %w", err)
		}
		if address.User != nil || address.RawQuery != "" || strings.Trim(address.Path, "/") != "" {
			return record.Options{}, errors.New("--public-url takes only a scheme, a host and a port, such as https://lookout.example.com")
		}
		f.publicURL = netguard.Origin(address)
	}
	return record.Options{Probe: probe.Options{Allow: allow, UserAgent: netguard.UserAgent(f.publicURL)}, Vantage: f.vantage}, nil
}

func (f *probingFlags) scheduleOptions(recording record.Options, archive *archive, log zerolog.Logger) watch.Options {
	recording.Ledger, recording.Log, recording.Packages = archive.ledger, log, f.packages.open(archive)
	recording.Logins = login.Open()
	return watch.Options{Store: archive.Store, Ledger: archive.ledger, Prober: record.New(recording), Workers: f.workers, HostGap: f.hostGap, Log: log}
}
