package monitor

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/keys"
)

// Snapshot is what an observatory served at one time.
type Snapshot struct {
	SeenAt     time.Time      `json:"seen_at,omitzero"`
	Keys       *keys.Document `json:"keys"`
	Checkpoint string         `json:"checkpoint"`
	// PrivateCheckpoint is empty unless the monitor is shown the private log.
	PrivateCheckpoint string `json:"private_checkpoint,omitempty"`
}

// stateFormat is that of the state file and of saved evidence.
const stateFormat = 1

type version struct {
	FormatVersion int `json:"format_version"`
}

type state struct {
	version
	Snapshot
}

// StateFile returns the file in dir that remembers the observatory at url.
func StateFile(dir, url string) string {
	url = strings.TrimRight(url, "/")
	_, rest, _ := strings.Cut(url, "://")
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, rest)
	sum := sha256.Sum256([]byte(url))
	return filepath.Join(dir, fmt.Sprintf("%.60s-%x.json", readable, sum[:4]))
}

// lockState locks a state file for one check, so that two monitors cannot move it backwards.
func lockState(ctx context.Context, path string) (*flock.Flock, error) {
	if info, err := os.Stat(path); path == file.Stdin || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("the state file %s is not a regular file", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("making the state file's folder: %w", err)
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the state file: %w", err)
	}
	return lock, nil
}

// readState returns nil at the first check. A damaged file is an error, never a reason to pin anew.
func readState(path string) (*Snapshot, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := file.Read(path, maxState)
	if err != nil {
		return nil, err
	}
	var s state
	// The version is read apart, since a newer file may have fields of other types.
	switch err = json.Unmarshal(data, &s); {
	case json.Unmarshal(data, &s.version) == nil && s.FormatVersion > stateFormat:
		return nil, file.NewerFormat("the state file "+path, s.FormatVersion, stateFormat)
	case err != nil:
	case s.FormatVersion < 1:
		err = errors.New("it has no format_version")
	default:
		_, err = attest.OpenCheckpoint([]byte(s.Checkpoint), s.Keys)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("the state file %s is damaged (%w); restore it, or remove it to pin anew", path, err)
	}
	return &s.Snapshot, nil
}

// keepEvidence saves evidence beside the state file, since the observatory may never serve it again.
// The name follows what was served, so that a repeated finding makes one file.
func keepEvidence(stateFile string, evidence Evidence) (string, error) {
	served, err := json.Marshal(Snapshot{Keys: evidence.Served.Keys, Checkpoint: evidence.Remembered.Checkpoint + evidence.Served.Checkpoint,
		PrivateCheckpoint: evidence.Remembered.PrivateCheckpoint + evidence.Served.PrivateCheckpoint})
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(served)
	path := fmt.Sprintf("%s.evidence-%x.json", strings.TrimSuffix(stateFile, ".json"), sum[:4])
	return path, file.WriteJSON(path, struct {
		version
		Evidence
	}{version{stateFormat}, evidence}, 0o644)
}
