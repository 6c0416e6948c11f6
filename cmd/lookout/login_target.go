package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
)

func registerEntryConfigs(cmd *cobra.Command, configs *[]string) {
	cmd.Flags().StringArrayVar(configs, "config", nil, "look for NAME in this config `FILE` alone; repeatable")
}

// loginURL returns the URL that a target stands for. The project's entries hide the user's own, and
// those hide the rest of the checkout's.
func loginURL(ctx context.Context, target string, configs []string) (string, error) {
	if isURL(target) {
		return target, nil
	}
	places, err := config.Here("")
	if err != nil {
		return "", err
	}
	groups := []func() []config.File{places.KnownFiles, places.UserFiles, func() []config.File {
		files, _ := places.ProjectFiles(ctx, config.Search{Ignores: func(string) bool { return false }})
		return files
	}}
	if len(configs) > 0 {
		groups = []func() []config.File{func() (files []config.File) {
			for _, path := range configs {
				files = append(files, places.File(path))
			}
			return files
		}}
	}
	for _, files := range groups {
		if url, err := entryURL(places, files(), target); url != "" || err != nil {
			return url, err
		}
	}
	return "", fmt.Errorf("no config has an entry named %q; a server's URL starts with https://", redact.Text(target))
}

// entryURL returns "" if the files have no such entry. It reads no variable, since a project's
// config could put a secret in a URL of its choosing.
func entryURL(places config.Places, files []config.File, name string) (string, error) {
	var all []config.Entry
	var problems []error
	for _, file := range files {
		entries, err := places.Read(file)
		all, problems = append(all, entries...), append(problems, err)
	}
	var url, source string
	for _, entry := range config.Merge(all) {
		if entry.Name != name || !entry.Applies() {
			continue
		}
		where := text.Escape(entry.File.Name)
		if !entry.Remote() {
			problems = append(problems, fmt.Errorf("%q in %s has no URL to log in to", name, where))
			continue
		}
		found, err := config.NewResolver(places, entry.File, false).ForNetwork(entry.URL)
		switch {
		case err != nil:
			return "", fmt.Errorf("the URL of %q in %s has a variable; give the URL itself", name, where)
		case url != "" && found != url:
			return "", fmt.Errorf("%q has one URL in %s and another in %s; choose with --config, or give the URL", name, source, where)
		}
		url, source = found, where
	}
	if url != "" {
		return url, nil
	}
	return "", errors.Join(problems...)
}
