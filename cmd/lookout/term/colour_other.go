//go:build !windows

package term

import "os"

func showsColour(*os.File) bool { return true }
