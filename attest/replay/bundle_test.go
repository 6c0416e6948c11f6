package replay_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/testbed"
	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
)

func TestBodyKeepsEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.Map(rapid.String(), func(s string) []byte { return append([]byte{}, s...) })
		body := replay.Body(rapid.OneOf(rapid.SliceOf(rapid.Byte()), text).Draw(t, "body"))
		var back replay.Body
		testbed.Check(json.Unmarshal(testbed.Must(json.Marshal(body)), &back))
		if !bytes.Equal(back, body) || (back == nil) != (body == nil) {
			t.Fatalf("%q came back as %q", body, back)
		}
	})
}

func TestNoLongBodyGrowsMoreThanInBase64(t *testing.T) {
	for _, unit := range []string{"a", "<", "\x01", `"`, "\u2028", "\xff"} {
		body := replay.Body(bytes.Repeat([]byte(unit), 100_000))
		if text := testbed.Must(json.Marshal(body)); len(text) > len(body)*4/3+20 || (text[0] == '"') != (unit == "a") {
			t.Errorf("%d bytes of %q became %d: %.20s", len(body), unit, len(text), text)
		}
	}
}
