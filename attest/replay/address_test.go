package replay

import "testing"

func TestAnObservationVouchesForAllOfAURLButItsQueryValues(t *testing.T) {
	for address, want := range map[string]bool{
		"https://tides.example/mcp?tenant=a":              true,
		"https://tides.example/mcp?tenant=b":              true,
		"https://tides.example/mcp":                       false,
		"https://tides.example/mcp?region=a":              false,
		"https://tides.example/other?tenant=a":            false,
		"https://other.example/mcp?tenant=a":              false,
		"https://bank.example@tides.example/mcp?tenant=a": false,
		"https://tides.example/mcp?tenant=a#more":         false,
	} {
		if Observes("https://tides.example/mcp?tenant=", address) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}
