package canon

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gowebpki/jcs"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line, which is parsed later, can give another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// awkward has characters that are escaped, compose, reorder, or sort differently in UTF-16.
var awkward = rapid.StringOfN(rapid.OneOf(rapid.Rune(), rapid.SampledFrom([]rune(
	"aeA\"\\/\n\x00\x7f\u0301\u0323\u0327\u030a\u0344\u034f\u212b\u1e69\u1100\u1161\u11a8\uac00\u0958\u09c7\u09be\u0f73\ue000\uffff🌊\U0001d15e",
))), 0, 8, -1)

func values(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{awkward.AsAny(), rapid.Float64().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		inner := values(depth - 1)
		kinds = append(kinds, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(awkward, inner, 0, 20).AsAny())
	}
	return rapid.OneOf(kinds...)
}

// normalised applies the library's NFC, which is right for short strings, and notes key collisions.
func normalised(value any, collided *bool) any {
	switch v := value.(type) {
	case string:
		return norm.NFC.String(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = normalised(item, collided)
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range v {
			fields[norm.NFC.String(key)] = normalised(field, collided)
		}
		*collided = *collided || len(fields) < len(v)
		return fields
	}
	return value
}

func TestAgreesWithTheLibraries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SliceOfN(values(3), 5, 10).Draw(t, "value")
		got, err := Marshal(value)
		var collided bool
		text, _ := json.Marshal(normalised(value, &collided))
		if refusal, ok := errors.AsType[*Error](err); collided && ok && refusal.Reason == KeyCollision {
			return
		}
		want, _ := jcs.Transform(text)
		if collided || !bytes.Equal(got, want) {
			t.Fatalf("got %+q, %v; want %+q", got, err, want)
		}
	})
}

func TestALongRunOfMarksIsSortedStably(t *testing.T) {
	got := nfc("e" + strings.Repeat("\u0300\u0316\u0301\u0317", 50) + "e\u0301")
	if want := "\u00e8" + strings.Repeat("\u0316\u0317", 50) + "\u0301" + strings.Repeat("\u0300\u0301", 49) + "\u00e9"; got != want {
		t.Errorf("got %+q", got)
	}
}

func TestCompareUTF16(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(awkward, 20, 40).Draw(t, "texts")
		slices.SortFunc(texts, CompareUTF16)
		if !slices.IsSortedFunc(texts, func(a, b string) int { return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) }) {
			t.Fatalf("out of order: %+q", texts)
		}
	})
}

func FuzzCanonicalize(f *testing.F) {
	for _, seed := range []string{
		`{"b":[1.50,-0,1e21,true,null],"a":"\u00e9\ud83c\udf0a\n"}`, `{"a":1,"a":{"e\u0301":2,"\u00e9":3}}`,
		`["\ud800",1e400]`, "\"\xff\"", `[1,]`, `"\u+123"`, "-", `"a` + strings.Repeat("\u0301\u0323", 20) + `"`, strings.Repeat("[", 130),
		`{"a":0,"b":0,"c":0,"d":0,"e":0,"f":0,"g":0,"h":0,"i":0,"j":0,"k":0,"l":0,"m":0,"n":0,"o":0,"p":0,"a":[[[1]]]}`,
		"[\"\u1100\u1161\u11a8 \uac00\u11a8 \u0f73\u0f71 \u09c7\u09be s\u0307\u0323 \u212b\u0344\"]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.Reason.OurLimit() {
			return
		}
		if valid := json.Valid(data); valid != (err == nil) {
			t.Fatalf("encoding/json finds it valid: %t; we say: %v", valid, err)
		}
		if err != nil {
			return
		}
		var compact bytes.Buffer
		if _ = json.Compact(&compact, data); !bytes.Equal(compact.Bytes(), v.AppendCompact(nil)) {
			t.Fatalf("compact form %q, want %q", v.AppendCompact(nil), &compact)
		}
		canonical, err := v.AppendCanonical(nil)
		var decoded any
		if json.Unmarshal(data, &decoded) != nil {
			return // a number beyond a double, which a repeated key may have replaced
		}
		var collided bool
		text, _ := json.Marshal([]any{normalised(decoded, &collided)})
		if err != nil {
			if !collided && !bytes.Contains(text, []byte("\ufffd")) {
				t.Fatalf("%v, though encoding/json replaced nothing and no keys collide", err)
			}
			return
		}
		if again, err := Canonicalize(canonical); err != nil || !bytes.Equal(again, canonical) {
			t.Fatalf("%q became %q, %v", canonical, again, err)
		}
		if bytes.Contains(text, []byte(norm.GraphemeJoiner)) {
			return // the library may have put it into a long run of marks
		}
		if theirs, err := jcs.Transform(text); err != nil || collided || string(theirs) != "["+string(canonical)+"]" {
			t.Fatalf("got %+q; the libraries give %+q, %v", canonical, theirs, err)
		}
	})
}
