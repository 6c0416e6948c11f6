package login

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
)

func TestMain(m *testing.M) {
	keyring.MockInit()
	os.Exit(m.Run())
}

// rig is a store, and a server behind a login.
type rig struct {
	*testing.T
	store  *Store
	server *testbed.Server
	oauth  *testbed.OAuth
}

func newRig(t *testing.T) *rig {
	server := testbed.NewServer(t)
	return &rig{t, &Store{Dir: filepath.Join(t.TempDir(), "logins")}, server, testbed.NewOAuth(server)}
}

func agree(_ context.Context, approval *Approval) error {
	response, err := http.Get(approval.URL)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (r *rig) try(request Request) (*Result, error) {
	if request.URL == "" {
		request.URL = r.server.URL
	}
	if request.Approve == nil {
		request.Approve = agree
	}
	return r.store.Login(r.Context(), request)
}

func (r *rig) login(request Request) *Result {
	r.Helper()
	result, err := r.try(request)
	if err != nil {
		r.Fatal(err)
	}
	return result
}

// tokens is a source as another process would have it.
func (r *rig) tokens() probe.TokenSource {
	return testbed.Must((&Store{Dir: r.store.Dir}).Tokens(r.server.URL))
}

func (r *rig) run() error {
	seen, err := probe.Run(r.Context(), probe.Options{URL: r.server.URL, Trusted: true, Tokens: r.tokens()})
	if err == nil && (!seen.Credentials || seen.Challenge() != nil) {
		r.Error("the run was not made with a token that works")
	}
	return err
}

// answer replaces what one path answers. ORIGIN stands for the server's.
func (r *rig) answer(path string, status int, body string) {
	r.server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
		if request.HTTP.URL.Path != path {
			return r.oauth.Intercept(w, request)
		}
		testbed.WriteJSON(w, status, strings.ReplaceAll(body, "ORIGIN", r.server.Origin))
		return true
	})
}

func (r *rig) path() string {
	return testbed.Must(filepath.Glob(filepath.Join(r.store.Dir, "*.json")))[0]
}
