package netguard

import (
	"strings"

	"github.com/mcplookout/lookout/internal/suite"
)

// UserAgent is how every probe introduces itself. It links to the page that explains the probe, if
// the observatory has a public address.
func UserAgent(publicURL string) string {
	agent := "Lookout-Probe/" + suite.BuildVersion()
	if publicURL != "" {
		agent += " (+" + strings.TrimRight(publicURL, "/") + "/probe)"
	}
	return agent
}
