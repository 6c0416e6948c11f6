package replay

import "testing"

func TestASignedAddressMayAddOnlyQueryValues(t *testing.T) {
	const target = "https://a.test/mcp?tenant=&v="
	for address, want := range map[string]bool{
		"https://a.test/mcp?tenant=x&v=2":         true,
		"https://a.test/mcp?tenant=x&bare&v=":     true,
		"https://a.test/mcp?tenant=x":             false,
		"https://a.test/mcp?v=2&tenant=x":         false,
		"https://a.test/mcp?tenants=x&v=2":        false,
		"https://b.test/mcp?tenant=x&v=2":         false,
		"https://me@a.test/mcp?tenant=x&v=2":      false,
		"https://a.test/mcp/another?tenant=x&v=2": false,
	} {
		if got := addsQueryValues(address, target); got != want || Observes(target, address) && !got {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
