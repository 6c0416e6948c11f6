package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestAKeyInASourcesAddressIsNeitherShownNorStored(t *testing.T) {
	t.Parallel()
	const key = "swordfish"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch mode := r.URL.Query().Get("mode"); {
		case mode == "refusing" || r.Method == http.MethodPost || strings.HasPrefix(r.URL.Path, "/enrich/"):
			w.WriteHeader(http.StatusBadRequest)
		case mode == "odd":
			fmt.Fprint(w, "<html>")
		default: // these hosts are only named: sync probes nothing
			fmt.Fprint(w, `{"items":[{"resource":"https://pay.acme.com/x"}],
				"servers":[{"name":"io.github.acme/tides","packages":[{"registryType":"npm","identifier":"tides"}]}]}`)
		}
	}))
	defer server.Close()
	dir, services := t.TempDir(), server.URL+"/enrich/"+key
	var shown []byte
	for _, mode := range []string{"working", "refusing", "odd"} {
		address := strings.Replace(server.URL, "//", "//"+key+":"+key+"@", 1) + "/" + key + "/v1?mode=" + mode + "&k=" + key
		out, _ := exec.Command("lookout", "sync", "--data", dir, "--log-level", "debug", "--registry", address, "--bazaar", address, "--base-rpc", address,
			"--enrich", "--github-api", services, "--deps-dev-api", services, "--rdap-bootstrap", services).CombinedOutput()
		shown = append(shown, out...)
	}
	for _, want := range []string{"Registry http://", "Bazaar 127.0.0.1", "answered 400", "a lookup failed", "not a list of x402 resources", "list of MCP servers"} {
		if !bytes.Contains(shown, []byte(want)) {
			t.Errorf("%q was never said:\n%s", want, shown)
		}
	}

	stored := testbed.Must(os.ReadFile(filepath.Join(dir, store.SQLiteFile)))
	archive := testbed.Must(store.Open(t.Context(), store.Options{Dir: dir}))
	defer archive.Close()
	host := testbed.Must(archive.Endpoints.X402Host(t.Context(), "https://pay.acme.com"))
	stored = append(stored, testbed.Must(archive.Resources.Page(t.Context(), host.ID, 0, 1))[0].Listing.Catalogue...) // which is compressed
	if bytes.Contains(shown, []byte(key)) || bytes.Contains(stored, []byte(key)) {
		t.Errorf("the key is stored (%v) or shown:\n%s", bytes.Contains(stored, []byte(key)), shown)
	}
}
