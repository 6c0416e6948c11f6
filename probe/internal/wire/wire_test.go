package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

func allEvents(source io.Reader) (events []Event, lastID string) {
	reader := NewEventReader(bufio.NewReaderSize(source, 16))
	for event, err := reader.Next(); err == nil; event, err = reader.Next() {
		events = append(events, event)
	}
	return events, reader.LastID
}

func TestEventReader(t *testing.T) {
	const text = ": hi\nid: 1\ndata:\n\nevent: a\ndata: x\ndata:y: z\nunknown\n\nevent: dropped\n\ndata: 2\nid: 7\n\nid: 8\ndata: cut"
	want := []Event{{"a", []byte("x\ny: z"), false}, {"message", []byte("2"), false}, {"message", []byte("cut"), true}}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		got, lastID := allEvents(strings.NewReader(strings.ReplaceAll(text, "\n", end)))
		if diff := cmp.Diff(want, got); diff != "" || lastID != "7" {
			t.Errorf("with %q, last id %q:\n%s", end, lastID, diff)
		}
	}
}

// eventsByTheBook reads a whole stream the plain way.
func eventsByTheBook(text string) (events []Event) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	name, data := "message", ""
	for i, line := range lines {
		field, value, _ := strings.Cut(line, ":")
		if field == "data" {
			data += strings.TrimPrefix(value, " ") + "\n"
		} else if field == "event" && strings.TrimSpace(value) != "" {
			name = strings.TrimSpace(value)
		}
		if last := i == len(lines)-1; line == "" || last {
			if data = strings.TrimSpace(data); data != "" {
				events = append(events, Event{name, []byte(data), last})
			}
			name, data = "message", ""
		}
	}
	return events
}

// The events must be those of the plain reading, and not depend on how the bytes are cut up, nor on the kind of line end.
func FuzzEventReader(f *testing.F) {
	for _, seed := range []string{"data: {}\n\n", "id: 1\rdata\r\r", "retry: 99999999999\r\n:\r\ndata:a\r\ndata:b\r\n\r\n", "event:endpoint\ndata:/x", "id:\x00\n\n\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		want, wantID := allEvents(bytes.NewReader(text))
		if slow := eventsByTheBook(string(text)); !cmp.Equal(want, slow) {
			t.Errorf("got %v, and by the book %v", want, slow)
		}
		unixEnds := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
		for _, source := range []io.Reader{iotest.OneByteReader(bytes.NewReader(text)), strings.NewReader(unixEnds)} {
			if got, gotID := allEvents(source); !cmp.Equal(want, got) || gotID != wantID {
				t.Errorf("got %v (%q), want %v (%q)", got, gotID, want, wantID)
			}
		}
	})
}

// A valid object or array must be cut out exactly, whatever follows it.
func FuzzNextJSON(f *testing.F) {
	for _, seed := range []string{`{}`, ` [{"a":"}\\"},"\"]"] `, `{"a":`, `]`, `"{`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := NextJSON(bufio.NewReaderSize(strings.NewReader(text+`{"next":1}`), 16))
		want := strings.TrimSpace(text)
		if json.Valid([]byte(text)) && (want[0] == '{' || want[0] == '[') && (err != nil || string(got) != want) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestParseChallenges(t *testing.T) {
	type params = map[string]string
	for header, want := range map[string]Challenges{
		``:                              {},
		`Bearer`:                        {List: []Challenge{{"bearer", params{}}}},
		`Negotiate a/b+c==, Bearer a=b`: {List: []Challenge{{"negotiate", params{}}, {"bearer", params{"a": "b"}}}},
		`Basic Realm = "a,\"b\"",, DPoP x="", y=1`: {List: []Challenge{{"basic", params{"realm": `a,"b"`}}, {"dpop", params{"x": "", "y": "1"}}}},
		`Bearer a="1" b="2"`:                       {List: []Challenge{{"bearer", params{"a": "1", "b": "2"}}}, Loose: true},
		`Bearer, a="1"`:                            {List: []Challenge{{"bearer", params{"a": "1"}}}, Loose: true},
		`Bearer a="1"; a="2"`:                      {List: []Challenge{{"bearer", params{"a": "1"}}}, Loose: true},
		`Bearer a=https://h/p?q=1`:                 {List: []Challenge{{"bearer", params{"a": "https://h/p?q=1"}}}, Loose: true},
		`Bearer a="1`:                              {List: []Challenge{{"bearer", params{"a": "1"}}}, Broken: true},
		`a="1"`:                                    {List: []Challenge{{"", params{"a": "1"}}}, Loose: false, Broken: true},
		`{"error":1}`:                              {Broken: true},
	} {
		if diff := cmp.Diff(want, ParseChallenges([]string{header})); diff != "" {
			t.Errorf("%s:\n%s", header, diff)
		}
	}
}

// Any text must parse without a panic, and come back unchanged from a quoted parameter.
func FuzzParseChallenges(f *testing.F) {
	for _, seed := range []string{`Bearer resource_metadata="https://h/x", scope="a b"`, `Basic a=, =b "`, `x y z,;`, `\"`, "A \t=="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quote := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
		header := `Basic realm=` + quote(text) + `, Bearer resource_metadata=` + quote(text)
		if c := ParseChallenges([]string{header}); c.Broken || c.Loose || len(c.List) != 2 {
			t.Errorf("got %+v", c)
		}
		// Whatever was read of any text reads the same, and cleanly, once it is written properly.
		if read := ParseChallenges([]string{text}); !read.Broken {
			var written []string
			for _, challenge := range read.List {
				var params []string
				for name, value := range challenge.Params {
					params = append(params, name+"="+quote(value))
				}
				written = append(written, challenge.Scheme+" "+strings.Join(params, ", "))
			}
			if diff := cmp.Diff(Challenges{List: read.List}, ParseChallenges([]string{strings.Join(written, ", ")})); diff != "" {
				t.Errorf("written as %q:\n%s", written, diff)
			}
		}
		if link, _ := ParseChallenges([]string{header, text}).ResourceMetadata(); link != text {
			t.Errorf("got %q", link)
		}
	})
}
