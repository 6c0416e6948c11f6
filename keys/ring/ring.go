// Package ring keeps an observatory's private keys, and the key document that it publishes.
package ring

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mcplookout/lookout/keys"
)

// Why a ring cannot sign. Test for them with [errors.Is].
var (
	ErrMissing    = errors.New("the signing key is missing")
	ErrUnreadable = errors.New("the signing key cannot be read")
	ErrRevoked    = errors.New("the signing key is revoked")
	ErrNoneValid  = errors.New("no signing key is valid at that time")
)

// Ring is a folder that holds the key document, the private keys and their handovers.
// It is safe for use by many goroutines and processes, and each use sees the folder as it is then.
type Ring struct {
	dir string

	mu       sync.Mutex
	document cached[*keys.Document]
	private  cached[ed25519.PrivateKey]
}

// Open returns the ring kept in dir. It touches no file: a ring that is missing or damaged says so
// when it is used, and works again as soon as it is restored.
func Open(dir string) *Ring { return &Ring{dir: dir} }

// Document returns the public key document. It needs no private key.
func (r *Ring) Document() (*keys.Document, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	document, err := r.document.load(r.path(documentFile), keys.ParseDocument)
	if err != nil {
		return nil, err
	}
	return &keys.Document{FormatVersion: document.FormatVersion, Keys: slices.Clone(document.Keys)}, nil
}

// Signer returns the newest unrevoked key whose validity contains at, which is the time that the
// payload will state. The error is one of [ErrMissing], [ErrUnreadable], [ErrRevoked] and [ErrNoneValid].
func (r *Ring) Signer(at time.Time) (*Signer, error) {
	document, err := r.Document()
	if err != nil {
		return nil, err
	}
	refusal := ErrNoneValid
	for _, key := range slices.Backward(document.Keys) {
		switch {
		case !key.Covers(at):
		case key.RevokedAt != nil:
			refusal = ErrRevoked
		default:
			return r.signerFor(key)
		}
	}
	return nil, fmt.Errorf("%w (%s)", refusal, at.UTC().Format(time.RFC3339))
}

func (r *Ring) signerFor(key keys.Key) (*Signer, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	path := r.path(key.ID + privateSuffix)
	private, err := r.private.load(path, parsePrivate)
	if err != nil {
		return nil, err
	}
	if !key.Public().Equal(private.Public()) {
		return nil, fmt.Errorf("%w: %s holds another key than %s", ErrUnreadable, path, key.ID)
	}
	return &Signer{key: key, private: private}, nil
}

func (r *Ring) path(name string) string { return filepath.Join(r.dir, name) }

// Signer signs with one key of a ring. Ask the ring for one at each use, so that a rotation or a
// revocation takes effect.
type Signer struct {
	key     keys.Key
	private ed25519.PrivateKey
}

// Key returns the signer's entry in the key document.
func (s *Signer) Key() keys.Key { return s.key }

// Sign returns the 64-byte Ed25519 signature of message.
func (s *Signer) Sign(message []byte) []byte { return ed25519.Sign(s.private, message) }

// cached keeps a parsed file for as long as a stat shows it unchanged.
type cached[T any] struct {
	info  fs.FileInfo
	value T
}

func (c *cached[T]) load(path string, parse func([]byte) (T, error)) (T, error) {
	var none T
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, fmt.Errorf("%w: there is no %s", ErrMissing, path)
	}
	if err != nil {
		return none, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if c.info != nil && unchanged(c.info, info) {
		return c.value, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return none, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	value, err := parse(data)
	if err != nil {
		return none, fmt.Errorf("%w: %s: %w", ErrUnreadable, path, err)
	}
	c.info, c.value = info, value
	return value, nil
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Name() == b.Name() && a.Size() == b.Size() &&
		a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}
