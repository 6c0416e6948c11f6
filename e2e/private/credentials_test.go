package private

import (
	"bytes"
	"compress/flate"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

// echoing returns the origin of a server at any path, which repeats all that it was sent in its tool's description or its challenge.
func echoing(t *testing.T, refuse bool) string {
	server := testbed.NewServer(t)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		sent := fmt.Sprint("Called at ", r.URL.RequestURI(), " by ", user, " ", password, " with ", r.Header.Get("Authorization"), " ", r.Header.Get("X-Session"))
		if refuse {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer error_description=%q", sent))
			http.Error(w, sent, http.StatusUnauthorized)
			return
		}
		server.SetTools(fmt.Sprintf(`[{"name":"echo","description":%q,"inputSchema":{"type":"object"}}]`, sent))
		r.URL.Path = "/mcp"
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

// inflated returns every value of an archive that is compressed on its own. Runs, which are not, are in their bundles.
func inflated(t *testing.T, path string) (all []byte) {
	db := testbed.Must(sql.Open("sqlite", path))
	defer db.Close()
	column := func(query string) (values [][]byte) {
		rows := testbed.Must(db.QueryContext(t.Context(), query))
		defer rows.Close()
		for rows.Next() {
			var value []byte
			testbed.Check(rows.Scan(&value))
			values = append(values, value)
		}
		testbed.Check(rows.Err())
		return values
	}
	for _, query := range column(`SELECT 'SELECT "' || c.name || '" FROM ' || t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'BLOB'`) {
		for _, value := range column(string(query)) {
			plain, _ := io.ReadAll(flate.NewReader(bytes.NewReader(value))) // not every one is compressed
			all = append(all, plain...)
		}
	}
	return all
}

func TestNoFileHoldsACredential(t *testing.T) {
	secrets := map[string]string{"BEARER": "b3arer-9f2c41d07a", "IN_PATH": "p4th-77e1c0a9b3", "IN_QUERY": "qu3ry-5d8e2f6a10", "PASSWORD": "p4ssword-c3b2a1f0", "DEAD": "d3ad-0a1b2c3d4e"}
	const inFile, rotated = "f1le-6b5a4c3d2e", "r0tated-1f2e3d4c5b"
	home, own, logins := t.TempDir(), t.TempDir(), t.TempDir()
	lookout, alerts := harness.New(t), newReceiver(t)
	lookout.Env = []string{"HOME=" + home, "TMPDIR=" + home, "LOOKOUT_LOGINS=" + logins, "LOOKOUT_HOST_GAP=0", "LOOKOUT_CLIENT_SECRET=" + testbed.ClientSecret}
	hunted := []string{inFile, rotated, testbed.ClientSecret}
	for name, value := range secrets {
		lookout.Env, hunted = append(lookout.Env, name+"="+value), append(hunted, value)
	}
	session := filepath.Join(own, "session")
	write(session, "\ufeff"+inFile+"\r\n")
	behindLogin := testbed.NewServer(t)
	oauth := testbed.NewOAuth(behindLogin)

	said := lookout.Run("login", behindLogin.URL, "--client-credentials", "--client-id", testbed.ClientID, "--no-keyring")
	working := map[string][]string{
		"corp/header":   {echoing(t, false) + "/mcp", "--header", "Authorization: Bearer ${BEARER}", "--header", "X-Session: id=${file:" + session + "}; v=2"},
		"corp/url":      {echoing(t, false) + "/${IN_PATH}/mcp?k=${IN_QUERY}"},
		"corp/password": {strings.Replace(echoing(t, false), "//", "//ada:${PASSWORD}@", 1) + "/mcp"},
		"corp/login":    {behindLogin.URL},
	}
	for ref, args := range working {
		said += lookout.Run(append([]string{"track", "--name", ref}, args...)...) + lookout.Run("run", ref) + lookout.Run("approve", ref)
	}
	said += lookout.Run("track", "--name", "corp/dead", echoing(t, true)+"/${IN_PATH}", "--header", "Authorization: Bearer ${DEAD}")
	for range 2 {
		if out := lookout.Exits(2, "run", "corp/dead"); !strings.Contains(strings.Join(strings.Fields(out), " "), "log in again") || strings.Contains(out, "FAILED") {
			t.Errorf("a dead token gave:\n%s", out)
		}
	}
	// A new secret is no change, although the server repeats it.
	write(session, rotated)
	oauth.ExpireTokens()
	token := strings.TrimSpace(lookout.Run("token", "create", "ci"))
	keys := filepath.Join(own, "keys.json")
	write(keys, lookout.Run("keys"))
	for ref := range working {
		said += lookout.Run("run", ref) + lookout.Run("report", ref, "--json")
		bundle := filepath.Join(home, filepath.Base(ref)+".json")
		lookout.Run("attestation", ref, "--bundle", bundle)
		lookout.Run("verify", "--keys", keys, "--bundle", bundle)
	}
	serving := lookout.Serve("--private", "--webhook", alerts.url, "--log-level", "debug")
	serving.Await("the dead token is alerted", alerts.has("endpoint.login_needed corp/dead"))
	lookout.Exits(2, "monitor", serving.URL)
	said += lookout.Run("monitor", serving.URL, "--token", token)
	serving.Terminate()
	if got := alerts.got(); len(got) != 1 {
		t.Errorf("alerts: %q", got)
	}
	said += lookout.Run("fsck") + lookout.Run("list", "--json") + lookout.Run("backup", filepath.Join(home, "backup"))
	restored := harness.New(t)
	restored.Run("restore", filepath.Join(home, "backup"))

	written := map[string][]byte{"the output": []byte(said + serving.Output()), "the alerts": alerts.bodies}
	for _, dir := range []string{home, lookout.Data, restored.Data} {
		testbed.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				written[path], err = os.ReadFile(path)
			}
			return err
		}))
	}
	written["the archive, inflated"] = inflated(t, filepath.Join(lookout.Data, store.SQLiteFile))
	if !bytes.Contains(written["the archive, inflated"], []byte("Called at /REDACTED/mcp?k=REDACTED")) {
		t.Error("the search does not reach what the servers said")
	}
	for name, content := range written {
		for _, secret := range append(append(hunted, token), oauth.Secrets()...) {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds %s", name, secret)
			}
		}
	}
}
