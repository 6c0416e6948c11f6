package lock

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/suite"
)

// excerpt is what a guard or the hook needs of a lock that was found sound.
type excerpt struct {
	// Of is the digest of the lock's text, and By the release that read it.
	Of, By string
	Lock   *lockFile
}

// readExcerpt returns a lock with every entry's pin, and the tools and package of only the named server.
// It is nil if there is no lock. To validate a whole lock takes longer than a start may, so the
// excerpt is kept in the user's cache for as long as the lock's text is the same.
func readExcerpt(places config.Places, path, server string) (*lockFile, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || !info.Mode().IsRegular() || info.Size() > maxLockSize {
		return nil, errors.New("it is not a regular file within the limit")
	}
	cached, kept := cachePath(places, "locks", path, server), excerpt{}
	if saved, _ := os.ReadFile(cached); json.Unmarshal(saved, &kept) == nil && kept.Lock != nil && kept.By == suite.BuildVersion() && hasDigest(path, kept.Of) {
		return kept.Lock, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(text))
	if text, err = file.Decode(text); err != nil {
		return nil, err
	}
	whole, err := parseLock(text)
	if err != nil {
		return nil, err
	}
	part := &lockFile{FormatVersion: whole.FormatVersion, Salt: whole.Salt, Exceptions: whole.Exceptions, Servers: slices.Clone(whole.Servers)}
	for i := range part.Servers {
		if other := &part.Servers[i]; other.Name != server {
			other.Surface, other.Views, other.Resolved = nil, nil, nil
		}
	}
	if saved, err := json.Marshal(excerpt{digest, suite.BuildVersion(), part}); err == nil {
		_ = writePrivate(cached, saved) // It only saves time.
	}
	return part, nil
}

// hasDigest never holds the whole file, which may be larger than all else that a guard keeps.
func hasDigest(path, digest string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == digest
}
