package main

import (
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
)

// authorizers holds the running authorization servers by mockKey.
var authorizers sync.Map

// oauthCommand is "oauth [-env NAME] start|expire|revoke|end|unseen". start puts a mock behind a login, and
// sets $BROWSER to one that agrees, and $CLIENT and $SECRET to a machine's credentials. unseen fails if a
// token is in the last command's output, or in a file of the script's outside the token store.
func oauthCommand(ts *testscript.TestScript, _ bool, args []string) {
	flags := flag.NewFlagSet("oauth", flag.ContinueOnError)
	variable := flags.String("env", "URL", "the mock's variable")
	ts.Check(flags.Parse(args))
	key := mockKey{ts, *variable}
	if flags.Arg(0) == "start" {
		authorizers.Store(key, testbed.NewOAuth(mockServer(ts, *variable)))
		ts.Defer(func() { authorizers.Delete(key) })
		ts.Setenv("BROWSER", "agreeing-browser")
		ts.Setenv("CLIENT", testbed.ClientID)
		ts.Setenv("SECRET", testbed.ClientSecret)
		ts.Setenv("LOOKOUT_NO_KEYRING", "true")
		ts.Setenv("LOOKOUT_LOGINS", ts.MkAbs(".logins"))
		return
	}
	running, _ := authorizers.Load(key)
	switch server := running.(*testbed.OAuth); flags.Arg(0) {
	case "expire":
		server.ExpireTokens()
	case "revoke":
		server.RevokeAll()
	case "end":
		mockServer(ts, *variable).Intercept(nil)
	case "unseen":
		ts.Check(findSecrets(ts, server.Secrets()))
	default:
		ts.Fatalf("usage: oauth [-env NAME] start|expire|revoke|end|unseen")
	}
}

func findSecrets(ts *testscript.TestScript, secrets []string) error {
	names := []string{"stdout", "stderr"}
	err := filepath.WalkDir(ts.Getenv("WORK"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Dir(path) != ts.Getenv("LOOKOUT_LOGINS") {
			names = append(names, path)
		}
		return err
	})
	for _, name := range names {
		for _, secret := range secrets {
			if strings.Contains(ts.ReadFile(name), secret) {
				return fmt.Errorf("%s holds the secret %s", name, secret)
			}
		}
	}
	return err
}

// agreeingBrowser follows a login's page to the end.
func agreeingBrowser() {
	response, err := http.Get(os.Args[1])
	if err != nil || response.Body.Close() != nil {
		os.Exit(1)
	}
}
