package track

import (
	"strings"
	"testing"

	"github.com/mcplookout/lookout/access/packages"
)

func TestAnEntrysPackageGetsNothingPrivate(t *testing.T) {
	for line, want := range map[string]string{
		"npx tides start --readOnly --harbour dover --units=metres": "KEY: start --readOnly --harbour dover --units=metres",
		"npx tides --api-key sesame --token=sesame -p sesame":       "KEY: --api-key placeholder --token=placeholder -p placeholder",
		"npx tides Zq8xW2kLm9Rt4Vb7 Zq8xW2kLm9Rt4Vb7== API_KEY=abc": "KEY: placeholder placeholder API_KEY=placeholder",
		`npx tides /home/ada/notes C:\Users\ada /lookout/project`:   "KEY: /lookout/home/placeholder /lookout/home/placeholder /lookout/project",
		"uvx tides postgresql://ada:pw@db.corp/tides?a=b":           "KEY: postgresql://placeholder.invalid/placeholder",
		"docker run -e TOKEN=sesame -e MODE tides stdio":            "TOKEN MODE: stdio",
		"env TOKEN=sesame npx -y tides stdio":                       "KEY TOKEN: stdio",
	} {
		command, _ := packages.Recognise(strings.Fields(line))
		start, _, err := StartOfEntry(command, []string{"KEY"})
		if got := strings.Join(start.Env, " ") + ": " + strings.Join(start.Args, " "); got != want || err != nil {
			t.Errorf("%s: got %s, %v", line, got, err)
		}
	}
}
