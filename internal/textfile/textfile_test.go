package textfile

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(text string, order binary.AppendByteOrder) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	const text = "{\"é\":\"潮 🌊\"}\r\n"
	for _, saved := range []string{text, "\uFEFF" + text} {
		for _, data := range [][]byte{[]byte(saved), inUTF16(saved, binary.LittleEndian), inUTF16(saved, binary.BigEndian)} {
			if got, err := Decode(data); err != nil || string(got) != text {
				t.Errorf("%q: got %q, %v", data, got, err)
			}
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for data, want := range map[string]string{
		"a\nb\ncaf\xe9\n":               "line 3 is not UTF-8",
		"\xff\xfea\x00b":                "cut short or damaged",
		"\xff\xfe\x3c\xd8":              "cut short or damaged",
		"\xff\xfe\x3c\xd8a\x00":         "cut short or damaged",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\x1f\x8b\x08\x00":              "compressed",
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
