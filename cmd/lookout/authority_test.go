package main

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestAuthorityFiles(t *testing.T) {
	der := testbed.NewAuthority().Certificate.Raw
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("kept out")}))
	read := func(text string) (string, error) {
		path := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return readAuthorities(path)
	}
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "  " + strings.ReplaceAll(clean, "\n", "\n  "),
		"subject=Test root\n" + clean + key + clean, strings.TrimSpace(clean),
	} {
		if got, err := read(text); got != clean {
			t.Errorf("%.40q gave %.40q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", key, string(der), clean + clean[:200], strings.ReplaceAll(key, "PRIVATE KEY", "CERTIFICATE"), clean + strings.Repeat("\n", maxAuthorityFile)} {
		if _, err := read(text); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}
