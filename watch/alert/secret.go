package alert

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/mcplookout/lookout/internal/file"
)

// The secret and the signature are those of Standard Webhooks, https://www.standardwebhooks.com.
const (
	secretPrefix         = "whsec_"
	minSecret, maxSecret = 24, 64
	maxSecretFile        = 4 << 10
)

// Secret is the key that messages are signed with.
type Secret []byte

// ParseSecret reads a secret in base64, with or without its prefix. The error does not quote it.
func ParseSecret(text string) (Secret, error) {
	secret, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(strings.TrimSpace(text), secretPrefix), "="))
	if err != nil || len(secret) < minSecret || len(secret) > maxSecret {
		return nil, fmt.Errorf("a webhook secret is %s and then %d to %d bytes in base64; make one with: echo %[1]s$(openssl rand -base64 32)", secretPrefix, minSecret, maxSecret)
	}
	return secret, nil
}

// KeptSecret reads the secret in a file, which it makes if there is none.
func KeptSecret(path string) (Secret, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := makeSecret(path); err != nil {
			return nil, fmt.Errorf("making the webhook secret: %w", err)
		}
	}
	return file.Parse(path, maxSecretFile, func(text []byte) (Secret, error) { return ParseSecret(string(text)) })
}

// makeSecret holds a lock, so that processes that start together end up with one secret.
func makeSecret(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	return file.Write(path, []byte(secretPrefix+base64.StdEncoding.EncodeToString(secret)+"\n"), 0o600)
}

func (s Secret) sign(id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
