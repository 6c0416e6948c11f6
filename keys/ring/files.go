package ring

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"

	"github.com/mcplookout/lookout/internal/file"
)

const (
	documentFile   = "keys.json"
	lockFile       = ".lock"
	privateSuffix  = ".pem"
	handoverSuffix = ".handover.json"
)

// locked runs change while no other process can change the ring. Readers take no lock, since each
// file appears whole, and the document is written after the files that it implies.
func (r *Ring) locked(change func() (Change, error)) (Change, error) {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return Change{}, fmt.Errorf("making the key folder: %w", err)
	}
	lock := flock.New(r.path(lockFile))
	if err := lock.Lock(); err != nil {
		return Change{}, fmt.Errorf("locking the key folder: %w", err)
	}
	defer lock.Close()
	return change()
}

func (r *Ring) writeJSON(name string, value any) error {
	return file.WriteJSON(r.path(name), value, 0o600)
}

func (r *Ring) writePrivate(id string, private ed25519.PrivateKey) error {
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return err
	}
	return file.Write(r.path(id+privateSuffix), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)
}

func parsePrivate(data []byte) (ed25519.PrivateKey, error) {
	if block, _ := pem.Decode(data); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := parsed.(ed25519.PrivateKey); ok {
			return private, nil
		}
	}
	return nil, errors.New("not an Ed25519 private key in PKCS #8 PEM form")
}
