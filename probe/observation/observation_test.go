package observation

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

func TestDecodeRefusesWhatItCannotTrust(t *testing.T) {
	o := OfFile("tools.json", []byte("[]"), time.Unix(1, 0))
	encoded, err := o.Encode()
	if err != nil {
		t.Fatal(err)
	}
	record, err := Decode(encoded, nil)
	if err != nil || len(record.BodyDigests()) != 1 {
		t.Fatalf("got %+v, %v", record, err)
	}
	for want, c := range map[string]struct {
		encoded []byte
		bodies  map[string][]byte
	}{
		"is missing":     {encoded, map[string][]byte{}},
		"does not match": {encoded, map[string][]byte{record.BodyDigests()[0]: []byte("[ ]")}},
		"has format 3":   {bytes.Replace(encoded, []byte(`"format":2`), []byte(`"format":3`), 1), o.Bodies},
		"reading":        {encoded[1:], o.Bodies},
	} {
		if _, err := Decode(c.encoded, c.bodies); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnotherHostCannotDelayTheEndpoint(t *testing.T) {
	o := Observation{Target: "https://a.example/mcp", Exchanges: []Exchange{{Step: ServerMetadata, URL: "https://b.example/", Status: 429}}}
	if _, asked := o.Backoff(); asked {
		t.Error("the authorization server's 429 was put on the endpoint")
	}
}
