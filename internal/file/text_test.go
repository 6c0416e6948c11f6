package file

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func inUTF16(text string, order binary.AppendByteOrder) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	const text = "{\"é\":\"潮 🌊\"}\r\n"
	const marked = "\uFEFF" + text
	for _, data := range [][]byte{[]byte(text), []byte(marked), inUTF16(marked, binary.LittleEndian), inUTF16(marked, binary.BigEndian)} {
		if got, err := Decode(data); err != nil || string(got) != text || !bytes.Equal(EncodeLike(data, got), data) {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"a\nb\ncaf\xe9\n":               "line 3 is not UTF-8",
		"\xff\xfea\x00b":                "cut short or damaged",
		"\xff\xfe\x3c\xd8":              "cut short or damaged",
		"\xff\xfe\x3c\xd8a\x00":         "cut short or damaged",
		"\xff\xfe\x00\x00a\x00\x00\x00": "line 1 is not UTF-8",
		"a\x00b\x00":                    "line 1 is not UTF-8",
		"\x1f\x8b\x08\x00":              "line 1 is not UTF-8",
	} {
		if _, err := Decode([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", data, err, want)
		}
	}
}

func TestReadKeepsToItsLimitAndNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list.json")
	if _, err := Read(path, 4); err == nil || strings.Count(err.Error(), path) != 1 {
		t.Errorf("a missing file gave %v", err)
	}
	if err := os.WriteFile(path, []byte("1234"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path, 4); err != nil || string(got) != "1234" {
		t.Errorf("at the limit: %q, %v", got, err)
	}
	if _, err := Read(path, 3); err == nil || !strings.Contains(err.Error(), "limit of 3 bytes") {
		t.Errorf("over the limit: %v", err)
	}
}

// FuzzDecode holds that nothing is lost: what is accepted encodes back to the same bytes, and any text
// is read from each encoding that has a byte order mark.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"{}", "\uFEFF潮\r\n", "\xff\xfe\x3c\xd8\x0a\xdf", "\xfe\xff\x00a", "a\x00b\x00", "\x00a", "caf\xe9", "\uFEFF\uFEFFa"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}
		again := EncodeLike(data, text)
		mark := EncodeLike(data, nil)
		for len(mark) > 0 && len(again) < len(data) { // a repeated mark is read as one
			again = slices.Concat(mark, again)
		}
		if !utf8.Valid(text) || !bytes.Equal(again, data) {
			t.Fatalf("read as %q, which encodes as %q", text, again)
		}
		marked := "\uFEFF" + string(text)
		for _, saved := range [][]byte{[]byte(marked), inUTF16(marked, binary.LittleEndian), inUTF16(marked, binary.BigEndian)} {
			if got, err := Decode(saved); !bytes.Equal(got, text) {
				t.Fatalf("%q is read as %q, %v", saved, got, err)
			}
		}
	})
}
