// Package login obtains OAuth tokens for MCP servers, keeps them, and renews them.
package login

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
)

const (
	format     = 1
	maxRecord  = 4 << 20
	lockWait   = 2 * requestTimeout
	lockRetry  = 20 * time.Millisecond
	recordType = ".json"
)

var errDamaged = errors.New("is damaged")

// Store is a folder with one file for each login. Several processes may share it.
type Store struct {
	// Dir is empty for a user without a home, who has no logins.
	Dir string

	keys sync.Map // what the keyring has given, by name
}

// Open returns the user's store. It is apart from the data folder, which people copy.
func Open() *Store {
	if dir := os.Getenv("LOOKOUT_LOGINS"); dir != "" {
		return &Store{Dir: dir}
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return &Store{Dir: filepath.Join(base, "lookout", "logins")}
	}
	switch home, err := os.UserHomeDir(); {
	case err != nil:
		return &Store{}
	case runtime.GOOS == "darwin":
		return &Store{Dir: filepath.Join(home, "Library", "Application Support", "lookout-logins")}
	case runtime.GOOS == "windows":
		return &Store{Dir: filepath.Join(home, "AppData", "Local", "lookout-logins")}
	default:
		return &Store{Dir: filepath.Join(home, ".local", "state", "lookout", "logins")}
	}
}

// Info describes a login, and holds no secret.
type Info struct {
	// URL is without the parts that may be secret.
	URL      string    `json:"url"`
	Issuer   string    `json:"issuer"`
	Scopes   []string  `json:"scopes"`
	Grant    string    `json:"grant"`
	LoggedIn time.Time `json:"logged_in_at"`
	// Expires is when the access token does, or nil if its issuer did not say.
	Expires *time.Time `json:"expires_at"`
	// Renews says that a new token can be had without a person.
	Renews bool `json:"renews"`
	// Keyring says that the system keyring protects the tokens.
	Keyring bool `json:"keyring"`
}

// Ended reports whether it is known that a person must log in again.
func (i Info) Ended() bool { return !i.Renews && i.Expires != nil && !time.Now().Before(*i.Expires) }

// record is a login's file.
type record struct {
	Format int `json:"format"`
	Info
	// Resource is the indicator that the tokens were issued for.
	Resource           string    `json:"resource"`
	TokenEndpoint      string    `json:"token_endpoint"`
	RevocationEndpoint string    `json:"revocation_endpoint,omitempty"`
	Client             client    `json:"client"`
	Requested          []string  `json:"requested_scopes,omitempty"`
	Choices            choices   `json:"choices"`
	RenewAt            time.Time `json:"renew_at,omitzero"`

	// A file has either Secrets, or Sealed with the name of its key in the keyring.
	Secrets secrets `json:"secrets,omitzero"`
	Key     string  `json:"key,omitempty"`
	Sealed  []byte  `json:"sealed,omitempty"`
}

type secrets struct {
	Access       string `json:"access_token,omitempty"`
	Refresh      string `json:"refresh_token,omitempty"`
	ClientSecret string `json:"client_secret,omitempty"`
	ClientKey    string `json:"client_key,omitempty"`
}

// path names the file by all of the URL, so that a token is found for no other.
func (s *Store) path(target *url.URL) string {
	anonymous := *target
	anonymous.User = nil
	sum := sha256.Sum256([]byte(anonymous.String()))
	return filepath.Join(s.Dir, hex.EncodeToString(sum[:16])+recordType)
}

// List returns the logins in the order of their URLs, and with an error those that could be read.
func (s *Store) List() ([]Info, error) {
	records, err := s.records()
	logins := []Info{}
	for _, r := range records {
		logins = append(logins, r.Info)
	}
	slices.SortFunc(logins, func(a, b Info) int { return strings.Compare(a.URL, b.URL) })
	return logins, err
}

// records returns the files that can be read, by path.
func (s *Store) records() (map[string]*record, error) {
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	records, problems := map[string]*record{}, []error{err}
	for _, entry := range entries {
		if path := filepath.Join(s.Dir, entry.Name()); filepath.Ext(path) == recordType {
			if r, err := read(path); err == nil {
				records[path] = r
			} else if !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, err)
			}
		}
	}
	return records, errors.Join(problems...)
}

// read leaves sealed secrets sealed.
func read(path string) (*record, error) {
	text, err := file.Read(path, maxRecord)
	if err != nil {
		return nil, err
	}
	var r record
	err = json.Unmarshal(text, &r)
	switch {
	case r.Format > format:
		return nil, file.NewerFormat("the login in "+path, r.Format, format)
	case err != nil || r.Format < 1 || r.TokenEndpoint == "":
		return nil, fmt.Errorf("the login in %s %w", path, errDamaged)
	}
	return &r, nil
}

func (s *Store) load(ctx context.Context, path string) (*record, error) {
	r, err := read(path)
	if err != nil {
		return nil, err
	}
	return r, s.unseal(ctx, r)
}

// save needs the login's lock.
func (s *Store) save(ctx context.Context, path string, r record) error {
	r.Format, r.Keyring = format, r.Key != ""
	if err := s.seal(ctx, &r); err != nil {
		return err
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return file.Write(path, append(text, '\n'), 0o600)
}

// locked runs change while no other process or goroutine changes that login.
func (s *Store) locked(ctx context.Context, path string, change func() error) error {
	if s.Dir == "" {
		return errors.New("there is no home folder to keep logins in; name a folder in LOOKOUT_LOGINS")
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return fmt.Errorf("making the folder for logins: %w", err)
	}
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	// The lock's file stays: were it removed, two processes could each lock one of that name.
	lock := flock.New(strings.TrimSuffix(path, recordType)+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(waiting, lockRetry); err != nil {
		return fmt.Errorf("locking the login in %s: %w", path, err)
	}
	defer lock.Close()
	return change()
}

// Logout forgets the login for a URL, which may also be written as List shows it, and asks the
// authorization server to revoke its tokens.
func (s *Store) Logout(ctx context.Context, rawURL string) (*LoggedOut, error) {
	path, err := s.find(rawURL)
	if err != nil {
		return nil, err
	}
	out := &LoggedOut{URL: redact.URL(rawURL)}
	return out, s.locked(ctx, path, func() error {
		r, unread := s.load(ctx, path)
		if err := os.Remove(path); err != nil {
			return err
		}
		if out.NotRevoked = unread; unread == nil {
			out.NotRevoked = r.revoke(ctx)
		}
		if r != nil {
			s.dropKey(ctx, r.Key)
		}
		return nil
	})
}

func (s *Store) find(rawURL string) (string, error) {
	if target, err := netguard.ParseURL(rawURL); err == nil && s.has(target) {
		return s.path(target), nil
	}
	records, _ := s.records() // what cannot be read has no URL to match
	maps.DeleteFunc(records, func(_ string, r *record) bool { return r.URL != rawURL })
	switch paths := slices.Collect(maps.Keys(records)); len(paths) {
	case 0:
		return "", fmt.Errorf("there is no login for %s; see 'lookout login --list'", redact.URL(rawURL))
	case 1:
		return paths[0], nil
	}
	return "", fmt.Errorf("several logins are shown as %s; give all of the URL", rawURL)
}

func (s *Store) has(target *url.URL) bool {
	_, err := os.Stat(s.path(target))
	// A home that cannot be entered, as a service's often is, holds no login of this user's.
	return s.Dir != "" && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR)
}

// LoggedOut is a login that is gone from this machine.
type LoggedOut struct {
	URL string
	// NotRevoked is why a copy of the tokens might still work, or nil.
	NotRevoked error
}
