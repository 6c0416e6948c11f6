package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/login"
	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
)

// projectFlags are shared by lock and audit.
type projectFlags struct{ lock.Options }

func (f *projectFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Configs, "config", nil, "read this config `FILE` in place of the project's; repeatable")
	flags.BoolVar(&f.User, "user", false, "also read the user's own configs")
	flags.StringVar(&f.LockPath, "lock", "", "the lock `FILE` (default "+lock.LockName+" in the project)")
	flags.BoolVar(&f.RunCommands, "run-commands", false, "start stdio servers outside the sandbox; this runs code that the config names")
	registerTimeout(cmd, &f.Budget.Start)
	flags.BoolVar(&f.UseCredentials, "use-credentials", false, "fill in each entry's headers and variables, and send them to its origin")
}

// take sorts paths into configs and the project's folder.
func (f *projectFlags) take(paths []string) (err error) {
	dir := ""
	paths, f.Configs = append(f.Configs, paths...), nil
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case errors.Is(err, os.ErrNotExist):
			return fmt.Errorf("there is no config or folder %s", path)
		case err != nil || !info.IsDir():
			f.Configs = append(f.Configs, path)
		case dir != "":
			return errors.New("give one project folder at a time")
		default:
			dir = path
		}
	}
	f.Folder = dir
	f.Budget.Run = f.Budget.Start
	f.Logins = login.Open()
	f.Places, err = config.Here(dir)
	return err
}

// statusOf ends a command with a report's exit status.
func statusOf(report *lock.Report) error {
	if report.ExitStatus == exitFine {
		return nil
	}
	return exitStatus(report.ExitStatus)
}
