package ring_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/keys/ring"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 900e6, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRing(t *testing.T) (keyRing *ring.Ring, dir, id string) {
	dir = filepath.Join(t.TempDir(), "keys")
	keyRing = must(ring.Create(dir, start))
	return keyRing, dir, must(keyRing.Signer(start)).Key().ID
}

func TestConcurrentStartsShareOneKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "keys")
	ids := make([]string, 8)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i] = must(must(ring.Create(dir, start)).Signer(start)).Key().ID })
	}
	group.Wait()
	listed := must(ring.Open(dir).Document()).Keys
	for _, id := range ids {
		if len(listed) != 1 || id != listed[0].ID {
			t.Fatalf("starts got %v, and the document lists %v", ids, listed)
		}
	}
}

func TestConcurrentRotationsFormOneChain(t *testing.T) {
	keyRing, dir, _ := newRing(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() { must(ring.Open(dir).Rotate(start)) })
		group.Go(func() { must(keyRing.Signer(start)) })
	}
	group.Wait()
	listed, handovers := must(keyRing.Document()).Keys, must(keyRing.Handovers())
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
	second := must(ring.Open(dir).Rotate(rotated)).Added.ID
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
	if _, err := running.Signer(start.Add(-time.Hour)); !errors.Is(err, ring.ErrNoneValid) {
		t.Errorf("before any key: %v", err)
	}
	if change := must(ring.Open(dir).Revoke(first, rotated)); change.Added != nil {
		t.Error("revoking a retired key made a new one")
	}
	if _, err := running.Signer(start); !errors.Is(err, ring.ErrRevoked) {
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
		"removed":     {os.Remove, ring.ErrMissing},
		"emptied":     {func(path string) error { return os.Truncate(path, 0) }, ring.ErrUnreadable},
		"a folder":    {func(path string) error { return errors.Join(os.Remove(path), os.Mkdir(path, 0o700)) }, ring.ErrUnreadable},
		"another key": {func(path string) error { return os.Rename(filepath.Join(otherDir, otherID+".pem"), path) }, ring.ErrUnreadable},
	} {
		t.Run(name, func(t *testing.T) {
			keyRing, dir, id := newRing(t)
			if err := test.damage(filepath.Join(dir, id+".pem")); err != nil {
				t.Fatal(err)
			}
			if _, err := must(ring.Create(dir, start)).Signer(start); !errors.Is(err, test.want) {
				t.Errorf("after a restart: %v, want %v", err, test.want)
			}
			if _, err := keyRing.Signer(start); !errors.Is(err, test.want) {
				t.Errorf("while running: %v, want %v", err, test.want)
			}
			if change := must(keyRing.Rotate(start)); change.HandedOver || change.Retired.ID != id {
				t.Errorf("rotation: %+v", change)
			}
			if must(keyRing.Signer(start)).Key().ID == id || len(must(keyRing.Document()).Keys) != 2 {
				t.Error("the rotation did not add a working key beside the old one")
			}
		})
	}
}

func TestLostRing(t *testing.T) {
	keyRing, dir, _ := newRing(t)
	path := filepath.Join(dir, "keys.json")
	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, createErr := ring.Create(dir, start)
	_, rotateErr := keyRing.Rotate(start)
	if !errors.Is(createErr, ring.ErrUnreadable) || !errors.Is(rotateErr, ring.ErrUnreadable) || string(must(os.ReadFile(path))) != "{" {
		t.Errorf("a damaged document was not left alone: %v, %v", createErr, rotateErr)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if _, err := keyRing.Signer(start); !errors.Is(err, ring.ErrMissing) {
		t.Errorf("without a ring: %v", err)
	}
	if change := must(keyRing.Rotate(start)); change.Retired != nil || must(keyRing.Signer(start)).Key().ID != change.Added.ID {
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
	keyRing, dir, id := newRing(t)
	const newer = `{"format_version": 2, "keys": {}}`
	path := filepath.Join(dir, "keys.json")
	if err := os.WriteFile(path, []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	_, create := ring.Create(dir, start)
	_, sign := keyRing.Signer(start)
	_, rotate := keyRing.Rotate(start)
	_, revoke := keyRing.Revoke(id, start)
	for _, err := range []error{create, sign, rotate, revoke} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.HasSuffix(err.Error(), "upgrade Lookout") || string(must(os.ReadFile(path))) != newer {
			t.Errorf("got %v", err)
		}
	}
}
