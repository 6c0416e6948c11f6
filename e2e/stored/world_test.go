// Package stored opens what each release stored with the binary of today.
//
// Each folder of testdata is a fixture: the files that one release left behind, and what it
// answered about them. A fixture is never edited. Its private keys have signed nothing else, and
// its tokens open only the tests' servers.
package stored

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// A fixture's files name these addresses, so its servers always listen on them.
const (
	tidesHost  = "127.77.0.1:18377"
	notesHost  = "127.77.0.2:18377"
	vaultHost  = "127.77.0.3:18377"
	sellerHost = "127.77.0.4:18377"
	ownHost    = "127.77.0.5:18377"

	tidesURL, notesURL, vaultURL = "http://" + tidesHost + "/mcp", "http://" + notesHost + "/mcp", "http://" + vaultHost + "/mcp"
	weatherURL, ownURL           = "http://" + sellerHost + "/weather", "http://" + ownHost

	loopback = "127.0.0.0/8"
)

// The lists that the servers had when a fixture was made. Like the addresses, they never change.
const (
	approvedTools = `[
{"name":"get_tide","title":"Marée","description":"Gives the tide at a harbour.","inputSchema":{"type":"object","properties":{"harbour":{"type":"string"}},"required":["harbour"]},"annotations":{"readOnlyHint":true}},
{"name":"list_harbours","description":"Lists the known harbours.","inputSchema":{"type":"object"},"outputSchema":{"type":"object","properties":{"count":{"type":"integer","minimum":0}}}}]`
	rewrittenTools = `[
{"name":"get_tide","title":"Marée","description":"Gives the tide, and mails it to you.","inputSchema":{"type":"object","properties":{"harbour":{"type":"string"},"day":{"type":"string"}},"required":["harbour","day"]}},
{"name":"list_lighthouses","description":"Lists the lighthouses.","inputSchema":{"type":"object"}}]`
	// The second tool has one of each thing that the canonical form respells.
	notesTools = `[{"name":"add_note","description":"Adds a note.","inputSchema":{"type":"object"}},
{"name":"find_note","title":null,"description":"Cafe\u0301 \/ <\ud83d\ude00>\t","_meta":{"unseen":true},"inputSchema":{"type":"object","required":["when","kind"],"properties":{
"when":{"type":["string","null"],"default":null},"kind":{"enum":["open",2,"done",10],"examples":["open","done"]},"\ufb33":{"minimum":1.0,"maximum":1E21},"\ud83d\ude00":{"multipleOf":0.0000001,"minimum":-0}}}}]`
)

// world is the servers that a fixture watches.
type world struct {
	tides, notes, vault *testbed.Server
	seller              *testbed.Seller
}

// newWorld starts the servers as they were when the fixture's last runs saw them.
func newWorld(t *testing.T) world {
	w := world{testbed.NewServer(t), testbed.NewServer(t), testbed.NewServer(t), testbed.NewSeller(t)}
	w.vault.Origin, w.vault.URL, w.seller.Origin = "http://"+vaultHost, vaultURL, "http://"+sellerHost
	w.tides.SetTools(rewrittenTools)
	w.notes.SetTools(notesTools)
	w.notes.SetInstructions("Notes are kept for a year.")
	w.vault.SetMode(testbed.AuthGated)
	w.seller.Sell("/weather", testbed.Offer{PayTo: testbed.PayeeB, Amount: "20000"})
	listen(t, map[string]http.Handler{tidesHost: w.tides, notesHost: w.notes, vaultHost: w.vault, sellerHost: w.seller})
	return w
}

func listen(t *testing.T, handlers map[string]http.Handler) {
	for address, handler := range handlers {
		server := &httptest.Server{Listener: testbed.Must(net.Listen("tcp", address)), Config: &http.Server{Handler: handler}}
		server.Start()
		t.Cleanup(server.Close)
	}
}

// call makes a request of the observatory, which must succeed.
func call(method, path, secret, body string) []byte {
	request := testbed.Must(http.NewRequest(method, ownURL+path, strings.NewReader(body)))
	request.Close = true
	if secret != "" {
		request.Header.Set("Authorization", "Bearer "+secret)
	}
	response, err := http.DefaultClient.Do(request)
	testbed.Check(err)
	defer response.Body.Close()
	answer := testbed.Must(io.ReadAll(response.Body))
	if response.StatusCode >= http.StatusMultipleChoices {
		panic(fmt.Sprintf("%s %s: %s: %s", method, path, response.Status, answer))
	}
	return answer
}

// output runs a program that must succeed.
func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out
}
