package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
)

const (
	maxAuthorityFile = 1 << 20
	// noAuthorities, in place of a file, drops those that an archive has.
	noAuthorities = "none"
)

// addAuthorityFlag gives --ca-file to the commands that make requests, or have them made.
func addAuthorityFlag(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if slices.Contains([]string{"check", "diff", "login", "logout", "lock", "audit", "guard", "serve", "track", "run", "sync", "monitor"}, cmd.Name()) {
			cmd.Flags().StringArray("ca-file", nil, "also trust the certificate authorities in this PEM `FILE`; an archive keeps them until this is none")
		}
	}
}

// namedAuthorities is what --ca-file said.
type namedAuthorities struct {
	certificates string
	replace      bool
}

type namedAuthoritiesKey struct{}

// trustNamedAuthorities applies --ca-file, and leaves it in the context for an archive to keep.
func trustNamedAuthorities(cmd *cobra.Command) error {
	paths, _ := cmd.Flags().GetStringArray("ca-file") // not every command has it
	if len(paths) == 0 {
		return nil
	}
	var named namedAuthorities
	for _, path := range paths {
		if path == noAuthorities {
			named.replace = true
			continue
		}
		certificates, err := readAuthorities(path)
		if err != nil {
			return fmt.Errorf("--ca-file: %w", err)
		}
		named.certificates += certificates
	}
	netguard.SetAuthorities(named.certificates)
	cmd.SetContext(context.WithValue(cmd.Context(), namedAuthoritiesKey{}, named))
	return nil
}

func readAuthorities(path string) (string, error) {
	text, err := file.Read(path, maxAuthorityFile)
	if err != nil {
		return "", fmt.Errorf("%w; it takes certificates in PEM form", err)
	}
	certificates, err := netguard.Certificates(string(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", file.Name(path), err)
	} else if certificates == "" {
		return "", fmt.Errorf("%s has no certificate in PEM form", file.Name(path))
	}
	return certificates, nil
}

// trustKeptAuthorities adds what --ca-file named to the archive's authorities, and trusts them all.
func trustKeptAuthorities(ctx context.Context, settings store.Settings) error {
	kept, err := settings.Get(ctx, store.AuthoritiesSetting)
	if err != nil {
		return err
	}
	named, _ := ctx.Value(namedAuthoritiesKey{}).(namedAuthorities)
	all := named.certificates
	if !named.replace {
		all = kept + all
	}
	if all != kept {
		if all, err = netguard.Certificates(all); err != nil {
			return fmt.Errorf("the archive's certificate authorities: %w; drop them with --ca-file none", err)
		}
		if err := settings.Set(ctx, store.AuthoritiesSetting, all); err != nil {
			return err
		}
	}
	netguard.SetAuthorities(all)
	return nil
}
