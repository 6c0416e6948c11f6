package term

import (
	"os"

	"golang.org/x/sys/windows"
)

// showsColour asks the console to interpret escape sequences, which it would otherwise print.
func showsColour(console *os.File) bool {
	handle := windows.Handle(console.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
