package keyring_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/keyring"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 900e6, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRing(t *testing.T) (ring *keyring.Ring, dir, id string) {
	dir = filepath.Join(t.TempDir(), "keys")
	ring = must(keyring.Create(dir, start))
	return ring, dir, must(ring.Signer(start)).Key().ID
}

func TestConcurrentStartsShareOneKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	ids := make([]string, 8)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i] = must(must(keyring.Create(dir, start)).Signer(start)).Key().ID })
	}
	group.Wait()
	listed := must(keyring.Open(dir).Document()).Keys
	for _, id := range ids {
		if len(listed) != 1 || id != listed[0].ID {
			t.Fatalf("starts got %v, and the document lists %v", ids, listed)
		}
	}
}

func TestConcurrentRotationsFormOneChain(t *testing.T) {
	ring, dir, _ := newRing(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() { must(keyring.Open(dir).Rotate(start)) })
		group.Go(func() { must(ring.Signer(start)) })
	}
	group.Wait()
	listed, handovers := must(ring.Document()).Keys, must(ring.Handovers())
	if len(listed) != 7 || len(handovers) != 6 {
		t.Fatalf("%d keys and %d handovers, want 7 and 6", len(listed), len(handovers))
	}
	for i, handover := range handovers {
		if !handover.Verify(listed[i], listed[i+1]) {
			t.Errorf("handover %d does not link its keys", i)
		}
	}
}

func TestOnlyTheOwnerCanRead(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	ring, dir, _ := newRing(t)
	must(ring.Rotate(start))
	for _, path := range append(must(filepath.Glob(filepath.Join(dir, "*"))), dir) {
		if mode := must(os.Stat(path)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestSignerFollowsAnotherProcess(t *testing.T) {
	running, dir, first := newRing(t)
	rotated := start.Add(time.Hour)
	second := must(keyring.Open(dir).Rotate(rotated)).Added.ID
	for at, want := range map[time.Time]string{
		start.Truncate(time.Second):   first,
		rotated.Add(-5 * time.Minute): first,
		rotated:                       second,
		rotated.Add(24 * time.Hour):   second,
	} {
		if got := must(running.Signer(at)).Key(); got.ID != want || !got.Covers(at) {
			t.Errorf("at %v: key %+v, want %s", at, got, want)
		}
	}
	if old := must(running.Document()).Keys[0]; !old.Covers(rotated.Add(10 * time.Second)) {
		t.Error("the old key does not cover a run signed while the rotation was being written")
	}
	if _, err := running.Signer(start.Add(-time.Hour)); !errors.Is(err, keyring.ErrNoneValid) {
		t.Errorf("before any key: %v", err)
	}
	if change := must(keyring.Open(dir).Revoke(first, rotated)); change.Added != nil {
		t.Error("revoking a retired key made a new one")
	}
	if _, err := running.Signer(start); !errors.Is(err, keyring.ErrRevoked) {
		t.Errorf("in the revoked key's time: %v", err)
	}
}

func TestRevokingTheActiveKeyReplacesIt(t *testing.T) {
	ring, _, first := newRing(t)
	now := start.Add(time.Hour)
	change := must(ring.Revoke(first, now))
	// A run that began before the revocation is signed too.
	if got := must(ring.Signer(now.Add(-15 * time.Second))).Key().ID; got == first || got != change.Added.ID || !change.HandedOver {
		t.Errorf("signing with %s after %+v", got, change)
	}
	if again := must(ring.Revoke(first, now.Add(time.Hour))); again.Added != nil || !again.Revoked.RevokedAt.Equal(*change.Revoked.RevokedAt) {
		t.Errorf("a second revocation changed the ring: %+v", again)
	}
	if _, err := ring.Revoke("../keys", now); err == nil {
		t.Error("an unknown id was revoked")
	}
}

func TestLostPrivateKey(t *testing.T) {
	_, otherDir, otherID := newRing(t)
	for name, test := range map[string]struct {
		damage func(path string) error
		want   error
	}{
		"removed":     {os.Remove, keyring.ErrMissing},
		"emptied":     {func(path string) error { return os.Truncate(path, 0) }, keyring.ErrUnreadable},
		"a folder":    {func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) }, keyring.ErrUnreadable},
		"another key": {func(path string) error { return os.Rename(filepath.Join(otherDir, otherID+".pem"), path) }, keyring.ErrUnreadable},
	} {
		t.Run(name, func(t *testing.T) {
			ring, dir, id := newRing(t)
			if err := test.damage(filepath.Join(dir, id+".pem")); err != nil {
				t.Fatal(err)
			}
			if _, err := must(keyring.Create(dir, start)).Signer(start); !errors.Is(err, test.want) {
				t.Errorf("after a restart: %v, want %v", err, test.want)
			}
			if _, err := ring.Signer(start); !errors.Is(err, test.want) {
				t.Errorf("while running: %v, want %v", err, test.want)
			}
			if change := must(ring.Rotate(start)); change.HandedOver || change.Retired.ID != id {
				t.Errorf("rotation: %+v", change)
			}
			if must(ring.Signer(start)).Key().ID == id || len(must(ring.Document()).Keys) != 2 {
				t.Error("the rotation did not add a working key beside the old one")
			}
		})
	}
}

func TestLostRing(t *testing.T) {
	ring, dir, _ := newRing(t)
	path := filepath.Join(dir, "keys.json")
	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, createErr := keyring.Create(dir, start)
	_, rotateErr := ring.Rotate(start)
	if !errors.Is(createErr, keyring.ErrUnreadable) || !errors.Is(rotateErr, keyring.ErrUnreadable) || string(must(os.ReadFile(path))) != "{" {
		t.Errorf("a damaged document was not left alone: %v, %v", createErr, rotateErr)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := ring.Signer(start); !errors.Is(err, keyring.ErrMissing) {
		t.Errorf("without a ring: %v", err)
	}
	if change := must(ring.Rotate(start)); change.Retired != nil || must(ring.Signer(start)).Key().ID != change.Added.ID {
		t.Errorf("rotation: %+v", change)
	}
}

func TestRotationMendsAKeyFromTheFuture(t *testing.T) {
	ring, _, _ := newRing(t)
	now := start.Add(-48 * time.Hour)
	if added := must(ring.Rotate(now)).Added; must(ring.Signer(now)).Key().ID != added.ID {
		t.Error("the new key does not sign")
	}
}

func TestANewerRingIsLeftAlone(t *testing.T) {
	ring, dir, id := newRing(t)
	const newer = `{"format_version": 2, "keys": {}}`
	path := filepath.Join(dir, "keys.json")
	if err := os.WriteFile(path, []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	_, create := keyring.Create(dir, start)
	_, sign := ring.Signer(start)
	_, rotate := ring.Rotate(start)
	_, revoke := ring.Revoke(id, start)
	for _, err := range []error{create, sign, rotate, revoke} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.HasSuffix(err.Error(), "upgrade Lookout") || string(must(os.ReadFile(path))) != newer {
			t.Errorf("got %v", err)
		}
	}
}
