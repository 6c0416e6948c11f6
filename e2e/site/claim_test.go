package site_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/browser"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAMaintainerClaimsApprovesAndOptsOut(t *testing.T) {
	tides, notes, dns, lookout := testbed.NewServer(t), testbed.NewServer(t), testbed.NewDNS(t), harness.New(t)
	// A DNS record needs a name, and the other server has only its address.
	tidesURL := strings.Replace(tides.URL, "127.0.0.1", "localhost", 1)
	lookout.Run("track", tidesURL, "--name", "acme/tides")
	lookout.Run("track", notes.URL, "--name", "acme/notes")
	lookout.Run("run", "--all")
	serving := lookout.Serve("--claim-dns", dns.Address.String(), "--allow-requests-to", "127.0.0.0/8", "--host-gap", "0", "--log-level", "debug")
	m := maintainer{t, browser.Start(t), serving.URL}

	notesToken, notesSecret := m.startClaim("acme/notes")
	token, secret := m.startClaim("acme/tides")
	if m.Reload(); m.Text("#token code") != token || m.Text("#secret code") != secret {
		t.Error("a reload made another token")
	}
	examine(t, m.Browser, "claim-new")
	dns.SetTXT("_lookout-claim.localhost", notesToken)
	m.press("verify", http.StatusConflict, "1 other token, but not this claim's")
	examine(t, m.Browser, "claim-unproven")
	dns.SetTXT("_lookout-claim.localhost", notesToken, token)
	m.press("verify", http.StatusOK, "the claim is active")

	notes.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.HTTP.URL.Path != "/.well-known/lookout-claim.txt" {
			return false
		}
		_, err := w.Write([]byte(notesToken + "\n"))
		return err == nil
	})
	m.open(notes.URL, notesSecret, http.StatusOK)
	m.press("verify", http.StatusOK, "the claim is active")
	m.open(tidesURL, notesSecret, http.StatusForbidden)
	m.Shows("[role=alert]", "opens no claim on this endpoint")
	examine(t, m.Browser, "maintainers-refused")

	m.open(tidesURL, secret, http.StatusOK)
	m.Shows("#tools", "Lists the known harbours.")
	tides.SetTools(strings.Replace(testbed.TwoTools, "known", "busiest", 1))
	lookout.Run("run", "acme/tides")
	m.press("approve", http.StatusConflict, "Nothing was approved")
	m.Shows("#tools", "Lists the busiest harbours.")
	m.press("approve", http.StatusOK, "approved as the baseline")
	m.Fill("#hours", "2")
	tides.SetTools(testbed.TwoTools)
	lookout.Exits(1, "run", "acme/tides")
	m.press("interval", http.StatusOK, "saved")
	m.Shows("#baseline", "by the maintainer", "1 change since the baseline")
	examine(t, m.Browser, "claim-active")

	m.press("opt-out", http.StatusOK, "has opted out")
	m.press("opt-in", http.StatusOK, "has ended")
	m.Back()
	if m.Reload(); m.Has("button[value=opt-in]") || m.Has("[role=status]") {
		t.Errorf("Back and reload opted out again:\n%s", m.Text("main"))
	}
	m.press("opt-out", http.StatusOK, "has opted out")
	examine(t, m.Browser, "claim-opted-out")
	m.Shows("main", "operator tracks your endpoint")
	lookout.Exits(1, "run", "acme/tides")
	if out := lookout.Run("list"); strings.Count(out, "(opted out)") != 1 {
		t.Error(out)
	}
	m.Open(serving.URL + "/servers/acme/tides")
	m.Shows("main", "by its maintainer, since", "Its maintainer opted out on", "maintainer approved", "probe interval of 2 hours", "get_tide")
	examine(t, m.Browser, "report-opted-out")
	if strings.Contains(serving.Output(), secret) {
		t.Error("the secret is in the log")
	}

	m.open(tidesURL, secret, http.StatusOK)
	m.press("verify", http.StatusOK, "the claim is active")
	m.Click(".final input[type=checkbox]")
	m.Enter()
	m.Shows("[role=status]", "remove the token")
	examine(t, m.Browser, "claim-ended")
}

type maintainer struct {
	t *testing.T
	*browser.Browser
	origin string
}

// startClaim sets out from the report, as a maintainer who came across it would.
func (m maintainer) startClaim(ref string) (token, secret string) {
	m.Open(m.origin + "/servers/" + ref)
	m.Follow(`//a[contains(., "Claim it")]`)
	examine(m.t, m.Browser, "maintainers")
	m.Follow("#request button")
	return m.Text("#token code"), m.Text("#secret code")
}

func (m maintainer) open(target, secret string, want int) {
	m.t.Helper()
	m.Open(m.origin + "/maintainers")
	m.Fill("#target", target)
	m.Fill("#secret", secret)
	if status := m.Follow("#open button"); status != want {
		m.t.Fatalf("opening the claim on %s: status %d, want %d", target, status, want)
	}
}

func (m maintainer) press(action string, want int, notice string) {
	m.t.Helper()
	status := m.Follow("button[value=" + action + "]")
	var address string
	if m.Evaluate("location.href", &address); status != want || !strings.HasPrefix(address, m.origin+"/maintainers/claim/lookout-claim-") {
		m.t.Fatalf("%s led to %s with status %d, want %d:\n%s", action, address, status, want, m.Text("main"))
	}
	m.Shows("[role=alert], [role=status]", notice)
}
