package replay_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/internal/replay"
	"github.com/mcplookout/lookout/internal/testbed/station"
)

func TestBodyKeepsEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.Map(rapid.String(), func(s string) []byte { return append([]byte{}, s...) })
		body := replay.Body(rapid.OneOf(rapid.SliceOf(rapid.Byte()), text).Draw(t, "body"))
		var back replay.Body
		station.Check(json.Unmarshal(station.Must(json.Marshal(body)), &back))
		if !bytes.Equal(back, body) || (back == nil) != (body == nil) {
			t.Fatalf("%q came back as %q", body, back)
		}
	})
}
