package login

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/zalando/go-keyring"
)

// The keyring holds a key for each login, with which the tokens are encrypted in the login's file.
// The tokens themselves would not fit: Windows keeps 2,560 bytes an item, and macOS about 3,000.

const (
	keyringService = "lookout"
	// keyringWait leaves a person time to unlock it.
	keyringWait = 45 * time.Second
)

// askKeyring bounds a call that would wait for ever on a prompt that nobody sees.
func askKeyring(ctx context.Context, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(keyringWait):
		return errors.New("it did not answer")
	}
}

// newKey returns the name of a new key, or "" where there is no keyring to keep it.
func (s *Store) newKey(ctx context.Context) string {
	name, key := "login-"+rand.Text(), rand.Text()+rand.Text()
	if askKeyring(ctx, func() error { return keyring.Set(keyringService, name, key) }) != nil {
		return ""
	}
	s.keys.Store(name, key)
	return name
}

func (s *Store) dropKey(ctx context.Context, name string) {
	if name != "" {
		s.keys.Delete(name)
		_ = askKeyring(ctx, func() error { return keyring.Delete(keyringService, name) }) // without its file it opens nothing
	}
}

func (s *Store) cipherOf(ctx context.Context, r *record) (cipher.AEAD, error) {
	key, known := s.keys.Load(r.Key)
	if !known {
		var stored string
		err := askKeyring(ctx, func() (err error) {
			stored, err = keyring.Get(keyringService, r.Key)
			return err
		})
		if errors.Is(err, keyring.ErrNotFound) {
			return nil, loginNeeded(r.URL, "is no longer in the system keyring")
		} else if err != nil {
			return nil, fmt.Errorf("the login for %s needs the system keyring, which is locked or out of reach (%w); unlock it, or log in again with --no-keyring", r.URL, err)
		}
		key = stored
		s.keys.Store(r.Key, key)
	}
	sum := sha256.Sum256([]byte(key.(string)))
	block, err := aes.NewCipher(sum[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// destinations are sealed with the secrets, so that editing the file cannot send them elsewhere.
func (r *record) destinations() []byte {
	return fmt.Appendf(nil, "%q", []string{r.URL, r.TokenEndpoint, r.RevocationEndpoint})
}

func (s *Store) seal(ctx context.Context, r *record) error {
	if r.Key == "" {
		return nil
	}
	aead, err := s.cipherOf(ctx, r)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(r.Secrets)
	r.Secrets, r.Sealed = secrets{}, aead.Seal(nil, nil, plain, r.destinations())
	return err
}

func (s *Store) unseal(ctx context.Context, r *record) error {
	if r.Key == "" {
		return nil
	}
	aead, err := s.cipherOf(ctx, r)
	if err != nil {
		return err
	}
	plain, err := aead.Open(nil, nil, r.Sealed, r.destinations())
	if err != nil || json.Unmarshal(plain, &r.Secrets) != nil {
		return loginNeeded(r.URL, "is damaged")
	}
	return nil
}
