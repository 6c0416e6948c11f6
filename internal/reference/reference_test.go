package reference

import (
	"path/filepath"
	"testing"
)

func TestPath(t *testing.T) {
	home, dir, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for path, want := range map[string]string{"~/data": filepath.Join(home, "data"), "data": filepath.Join(dir, "data"), elsewhere: elsewhere} {
		if got, err := Path(path, dir); got != want || err != nil {
			t.Errorf("Path(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
}
