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
		members := map[string]any{}
		for key, member := range v {
			members[norm.NFC.String(key)] = normalised(member, collided)
		}
		*collided = *collided || len(members) < len(v)
		return members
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
		if err != nil {
			return
		}
		if again, err := Canonicalize(canonical); err != nil || !bytes.Equal(again, canonical) {
			t.Fatalf("%q became %q, %v", canonical, again, err)
		}
		wrapped := slices.Concat([]byte("["), canonical, []byte("]"))
		if theirs, err := jcs.Transform(wrapped); err != nil || !bytes.Equal(theirs, wrapped) {
			t.Fatalf("RFC 8785 makes %q of %q, %v", theirs, wrapped, err)
		}
	})
}
