package text

import "strings"

// ShellWord quotes text as needed to be one word of a command that a person will paste.
func ShellWord(text string) string {
	if text != "" && !strings.ContainsAny(text, " \t\r\n\"'`$&|;<>()[]{}*?!#~\\") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
