//go:build !windows

package terminal

import "os"

func showsColour(*os.File) bool { return true }
