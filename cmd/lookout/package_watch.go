package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/packages"
)

const leastPackageDisk = 1 << 20

// packageFlags say where an observatory keeps packages, for serve and run alike.
type packageFlags struct {
	disk    string
	bytes   int64
	mirrors packages.Mirrors
	cache   *packages.Confined
}

func (f *packageFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.disk, "packages-disk", humanize.IBytes(packages.DefaultMaxBytes), "the `SIZE` of the disk budget for installed packages")
	cmd.Flags().StringVar(&f.mirrors.NPM, "npm-mirror", "", "fetch listed and requested npm packages from this `URL`, which must hold nothing private (default: the public registry)")
	cmd.Flags().StringVar(&f.mirrors.PyPI, "pypi-mirror", "", "fetch listed and requested Python packages from this `URL`, which must hold nothing private (default: the public index)")
}

func (f *packageFlags) parse() error {
	size, err := humanize.ParseBytes(f.disk)
	switch {
	case err != nil || size > math.MaxInt64:
		return fmt.Errorf("--packages-disk %q is not a size such as 500MiB or 20GB", f.disk)
	case size < leastPackageDisk:
		return errors.New("--packages-disk must be at least 1MiB")
	}
	f.bytes = int64(size)
	for flag, mirror := range map[string]string{"--npm-mirror": f.mirrors.NPM, "--pypi-mirror": f.mirrors.PyPI} {
		if address, err := url.Parse(mirror); mirror != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
			return fmt.Errorf("%s must be a URL that starts with https:// or http://", flag)
		}
	}
	return nil
}

// open keeps the observatory's packages apart from the user's own, which its budget would prune.
func (f *packageFlags) open(archive *archive) *packages.Confined {
	if f.cache == nil {
		dir := filepath.Join(archive.dir, "cache")
		if named := os.Getenv("LOOKOUT_CACHE"); named != "" {
			dir = filepath.Join(named, "observatory")
		}
		f.cache = packages.NewConfined(dir, f.bytes, f.mirrors)
	}
	return f.cache
}

// private reports that no other machine can reach the tools that are served at an address.
func (c *serveCommand) private(listening net.Addr) bool {
	return listening.(*net.TCPAddr).IP.IsLoopback() && c.probing.publicURL == "" && len(c.web.proxyRanges) == 0
}
