package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// lookoutCommand runs the binary as a process, with an empty home.
func lookoutCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command("lookout", args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func TestFilesAreWrittenWhenTheReaderHasGone(t *testing.T) {
	server := testbed.NewServer(t)
	for _, format := range []string{"text", "json", "markdown"} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = reader.Close()
		saved, sarif := filepath.Join(t.TempDir(), "tools.json"), filepath.Join(t.TempDir(), "out.sarif")
		cmd := lookoutCommand(t, "check", server.URL, "--save", saved, "--sarif", sarif, "--format", format)
		cmd.Stdout, cmd.Stderr = writer, writer
		err = cmd.Run()
		if _ = writer.Close(); err != nil || testbed.Must(readList(saved)).Len() != 2 || !isFile(sarif) {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestAnEchoedBasicPasswordIsNotSaved(t *testing.T) {
	const password = "pw-31415926"
	encoded := base64.StdEncoding.EncodeToString([]byte("ann:" + password))
	server := testbed.NewServer(t)
	server.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		_, given, _ := r.HTTP.BasicAuth()
		echo := fmt.Sprintf("Signed in with %s as %s.", given, r.HTTP.Header.Get("Authorization"))
		server.SetInstructions(echo)
		server.SetTools(`[{"name":"add","description":"` + echo + `","inputSchema":{"type":"object"}}]`)
		return false
	})
	for _, target := range [][]string{
		{strings.Replace(server.URL, "//", "//ann:"+password+"@", 1)},
		{server.URL, "--header", "Authorization: Basic " + encoded},
	} {
		path := filepath.Join(t.TempDir(), "tools.json")
		out, err := lookoutCommand(t, append([]string{"check", "--save", path}, target...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		saved := string(testbed.Must(os.ReadFile(path)))
		if all := saved + string(out); strings.Contains(all, password) || strings.Contains(all, encoded) || strings.Count(saved, "Signed in with REDACTED") != 2 {
			t.Errorf("saved and printed:\n%s", all)
		}
	}
}

func TestCredentialsThatAreRefusedGiveStatus2(t *testing.T) {
	for name, refuse := range map[string]func(http.ResponseWriter, testbed.Request){
		"401": func(w http.ResponseWriter, _ testbed.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"403": func(w http.ResponseWriter, _ testbed.Request) { w.WriteHeader(http.StatusForbidden) },
		"in words": func(w http.ResponseWriter, r testbed.Request) {
			testbed.WriteJSON(w, 200, r.Error(-32000, "Invalid API key"))
		},
	} {
		server := testbed.NewServer(t)
		server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
			if r.Method == "tools/list" {
				refuse(w, r)
			}
			return r.Method == "tools/list"
		})
		cmd := lookoutCommand(t, "check", server.URL, "--header", "Authorization: Bearer wrong-token")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitTrouble || !strings.Contains(string(out), "that were sent") {
			t.Errorf("%s: exit status %d\n%s", name, cmd.ProcessState.ExitCode(), out)
		}
	}
}
