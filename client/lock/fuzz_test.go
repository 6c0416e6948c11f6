package lock

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/testbed"
)

// FuzzLock holds that a lock that opens can be written again, and then says the same for good.
func FuzzLock(f *testing.F) {
	first, err := os.ReadFile("testdata/v1.lock")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(first)
	f.Add(testbed.Must(os.ReadFile("testdata/v2.lock")))
	f.Add([]byte(`{"format_version":1,"servers":[{"name":"\u200b","command":[""],"profile":"full","surface":{"instructions":"\udb40\udc41","tools":[{"name":"a\u202e"}]}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		lock, err := parseLock(text)
		if err != nil {
			return
		}
		once, err := lock.encode()
		must(t, err)
		back, err := parseLock(once)
		must(t, err)
		twice, err := back.encode()
		if err != nil || !bytes.Equal(once, twice) || !slices.Equal(lock.Exceptions, back.Exceptions) || len(lock.Servers) != len(back.Servers) {
			t.Fatalf("it became\n%s\nand then\n%s\n%v", once, twice, err)
		}
		for i, was := range lock.Servers {
			if is := back.Servers[i]; was.target() != is.target() || !reflect.DeepEqual(was.Digests, is.Digests) {
				t.Errorf("%+v became %+v", was.pin, is.pin)
			}
			if was.Surface != nil {
				if c, err := compareSurfaces(was.Surface, back.Servers[i].Surface, new(redact.Values)); err != nil || len(c.Changes) > 0 {
					t.Errorf("writing changed the tools: %+v, %v", c, err)
				}
			}
		}
	})
}
