package canon

import (
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestCanonicalForm(t *testing.T) {
	marks := strings.Repeat
	for name, c := range map[string]struct{ in, want string }{
		"white space":           {" {\r\n\t\"b\" : [ 1 , true , null ] , \"a\" : { } } ", `{"a":{},"b":[1,true,null]}`},
		"numbers are doubles":   {`[1.0,-0,1E2,0.000001,1e-7,1e21,9007199254740993,123456789012345678901,1e-400]`, `[1,0,100,0.000001,1e-7,1e+21,9007199254740992,123456789012345680000,0]`},
		"escapes":               {`"\u0041\/\u000a\u001F\b\u007f<\u2028\ud83c\udf0a\"\\"`, "\"A/\\n\\u001f\\b\x7f<\u2028🌊\\\"\\\\\""},
		"keys in UTF-16 order":  {`{"\uff21":1,"🌊":2,"z":3,"":4}`, `{"":4,"z":3,"🌊":2,"Ａ":1}`},
		"keys sorted after NFC": {`{"e\u0301":"A\u030a","f":"\u212b"}`, "{\"f\":\"\u00c5\",\"\u00e9\":\"\u00c5\"}"},
		"last key wins":         {`{"a":"\ud800","A":1,"\u0061":2}`, `{"A":1,"a":2}`},
		"Hangul":                {`"\u1112\u1161\u11ab"`, "\"\ud55c\""},
		"excluded composite":    {`"\u0958"`, "\"\u0915\u093c\""},
		"blocked mark":          {`"a\u0305\u0301"`, "\"a\u0305\u0301\""},
		"a real U+FFFD":         {`"\ufffd"`, "\"\ufffd\""},
		"a real U+034F":         {`"a\u034f\u0301"`, "\"a\u034f\u0301\""},
		"40 marks":              {`"a` + marks(`\u0301`, 40) + `"`, "\"\u00e1" + marks("\u0301", 39) + `"`},
		"40 marks that stay":    {`"x` + marks(`\u0305`, 40) + `"`, `"x` + marks("\u0305", 40) + `"`},
		"reordered across 40":   {`"a` + marks(`\u0305`, 40) + `\u0323"`, "\"\u1ea1" + marks("\u0305", 40) + `"`},
		"at the depth limit":    {marks("[", MaxDepth) + marks("]", MaxDepth), marks("[", MaxDepth) + marks("]", MaxDepth)},
	} {
		if got, err := Canonicalize([]byte(c.in)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %+q, %v; want %+q", name, got, err, c.want)
		}
	}
}

func TestFlawsParseButHaveNoCanonicalForm(t *testing.T) {
	for _, c := range []struct {
		in     string
		reason Reason
		path   string
	}{
		{`{"a":["x","\ud800"]}`, LoneSurrogate, "a[1]"},
		{`["\udc00\ud800"]`, LoneSurrogate, "[0]"},
		{`"\ud800\u0041"`, LoneSurrogate, ""},
		{`{"a b":{"\ud800":1}}`, LoneSurrogate, `["a b"]`},
		{"{\"a\":\"caf\xe9\"}", InvalidUTF8, "a"},
		{"\"\xed\xa0\x80\"", InvalidUTF8, ""},
		{`{"a":{"b":-1e400}}`, NonFiniteNumber, "a.b"},
		{`{"a":{"\u00e9":1,"e\u0301":2}}`, KeyCollision, "a[\"\u00e9\"]"},
	} {
		v, err := Parse([]byte(c.in))
		if err != nil {
			t.Fatalf("%q: %v", c.in, err)
		}
		_, err = v.AppendCanonical(nil)
		refusal, ok := errors.AsType[*Error](err)
		if !ok || refusal.Reason != c.reason || refusal.Path != c.path || refusal.Reason.OurLimit() {
			t.Errorf("%q: got %v, want their %s at %s", c.in, err, c.reason, c.path)
		}
		if got := string(v.AppendCompact(nil)); got != c.in {
			t.Errorf("%q: compact form %q", c.in, got)
		}
	}
}

func TestParseSaysWhereAndWhoseFault(t *testing.T) {
	for in, want := range map[string]string{
		"":                                    "invalid JSON at line 1, column 1: the text ends too early",
		"{\n \"é\": 1,\n}":                    "invalid JSON at line 3, column 1: expected a key in double quotes",
		`["é" 1]`:                             "invalid JSON at line 1, column 6: expected ',' or ']'",
		`"C:\dir"`:                            `invalid JSON at line 1, column 5: expected an escape such as \n, \\ or \u00e9`,
		"\"a\nb\"":                            "invalid JSON at line 1, column 3: a line break or control character inside a string",
		"01":                                  "invalid JSON at line 1, column 2: expected nothing after the value",
		"[" + strings.Repeat("0,", MaxValues): "JSON with more values than Lookout's limit of 1000000 at line 1, column 2000000",
		strings.Repeat("[", 1e6):              "JSON nested deeper than Lookout's limit of 128 levels at line 1, column 129",
	} {
		_, err := Parse([]byte(in))
		refusal, ok := errors.AsType[*Error](err)
		if !ok || err.Error() != want || refusal.Reason.OurLimit() != strings.Contains(want, "limit") {
			t.Errorf("%.20q: got %v, want %s", in, err, want)
		}
	}
}

func TestAccessors(t *testing.T) {
	v, err := Parse([]byte(`{"id":2.0,"ID":"x","half":0.5,"r":{"list":[ "a\n", 1, "\ud800" ],"no":null,"k":1,"k":true}}`))
	if err != nil {
		t.Fatal(err)
	}
	if id, ok := v.Get("id").Int(); !ok || id != 2 {
		t.Errorf("id = %d, %t", id, ok)
	}
	if _, ok := v.Get("half").Int(); ok {
		t.Error("0.5 read as a whole number")
	}
	r := v.Get("r")
	if got := strings.Join(r.Get("list").Strings(), "|"); got != "a\n|\ufffd" {
		t.Errorf("strings = %q", got)
	}
	if got := r.Get("list").Raw(); got != `[ "a\n", 1, "\ud800" ]` {
		t.Errorf("raw = %q", got)
	}
	if no := r.Get("no"); !no.Exists() || no.Present() || no.Get("deeper").Get("still").Exists() || v.Get("Id").Exists() {
		t.Error("null and missing are confused")
	}
	if path, _ := v.RepeatedKey(); path != "r.k" || !r.Get("k").True() {
		t.Errorf("repeated key at %q is %s", path, r.Get("k").Raw())
	}
}

func TestSetsAreSortedAtAnyDepth(t *testing.T) {
	v, _ := Parse([]byte(`{"enum":[{"enum":[2,10]},"b",["z","a"],"a"],"other":[2,1]}`))
	got, err := v.AppendCanonical([]byte("x"), "enum")
	if want := `x{"enum":["a","b",["z","a"],{"enum":[10,2]}],"other":[2,1]}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMarshalAndDigest(t *testing.T) {
	got, err := Marshal(struct{ B, A string }{"<e\u0301>", ""})
	if err != nil || string(got) != "{\"A\":\"\",\"B\":\"<\u00e9>\"}" {
		t.Errorf("got %s, %v", got, err)
	}
	if got := Digest(nil); got != "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" {
		t.Error(got)
	}
}

func TestDenseTextTakesBoundedMemory(t *testing.T) {
	for _, unit := range []string{"0", "[0]", `{"":0}`, strings.Repeat("[", 100) + strings.Repeat("]", 100)} {
		text := []byte("[" + strings.Repeat(unit+",", 1<<18/len(unit)) + "0]")
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		v, err := Parse(text)
		runtime.GC()
		runtime.ReadMemStats(&after)
		if kept := int(after.HeapAlloc) - int(before.HeapAlloc); err != nil || kept > 28*len(text) {
			t.Errorf("%.9s: %d bytes kept for %d, %v", unit, kept, len(text), err)
		}
		if canonical, err := v.AppendCanonical(nil); err != nil || string(canonical) != string(text) {
			t.Errorf("%.9s: the tree lost something, %v", unit, err)
		}
	}
}

func TestPathsCutHugeKeys(t *testing.T) {
	if got := KeyPath("a", strings.Repeat("字", 1e5)); got != `a["`+strings.Repeat("字", 42)+`…"]` {
		t.Error(got)
	}
}
