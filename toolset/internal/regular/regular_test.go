package regular

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
)

func matching(pattern string) Strings {
	return Strings{Within: []Set{Pattern(pattern)}, MaxLength: math.MaxInt}
}

func TestPatternsMeanWhatTheyDoInJavaScript(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          Verdict
	}{
		{``, `.*`, No},
		{``, `^.*$`, Yes}, // a line break
		{``, `^[\s\S]*$`, No},
		{``, `^[^]*$`, No},
		{`[]`, `^a$`, No},
		{`^[0-9]+$`, `^\d+$`, No},
		{`^\d+$`, `^[0-9]{1,}$`, No},
		{`^\d{1,3}$`, `^\d{01,2}$`, Yes},
		{`^[ \t\n\r\f\v\u00a0\ufeff]$`, `^\s$`, No},
		{`^\s$`, `^[ \t\n\r\f\v]$`, Yes},
		{`\S`, `[^\s]`, No},
		{`[^\s]`, `[\S]`, No},
		{`^[^\n]$`, `^.$`, Yes},
		{`^[\w-.]+$`, `^[-.\w]+$`, No},
		{`^[-]$`, `^[\w-.]$`, No},
		{`^[aA]$`, `^a$`, Yes},
		{`^[k]$`, `^[kK]$`, No},
		{`^(?<n>\x41|\u{1F600})\/$`, `^(A|😀)/$`, No},
		{`^{a}$`, `^\{a\}$`, No},
		{`^[a-zé]+$`, `^\p{L}+$`, No},
		{`^\p{L}+$`, `^\p{Script=Latin}+$`, Yes},
		{`^a b$`, `\bb`, No},
		{`^a.?b$`, `\bb`, Yes},

		// What is not regular is bounded.
		{`^(?!-)[a-z-]+$`, `^[a-z-]+$`, No},
		{`^[a-z-]+$`, `^(?!-)[a-z-]+$`, Maybe},
		{``, `^(?!-)[a-z-]+$`, Yes},
		{`^(a|b)\1$`, `^[ab]`, No},
		{`^[ab]{2}$`, `^(a|b)\1$`, Maybe},
		// Other dialects, and what is no pattern.
		{`^a$`, `(?i)a`, Maybe},
		{`^a$`, `\Aa\z`, Maybe},
		{`^a$`, `[[:alpha:]]`, Maybe},
		{`^a$`, `a{,3}`, Maybe},
		{`^a$`, `(a`, Maybe},
		{`^a$`, `[a`, Maybe},
		{`^a$`, `a\u{`, Maybe},
		// The limits.
		{`a[ab]{40}c`, `a[ab]{40}[cd]`, Maybe},
		{`^a$`, "a|" + strings.Repeat("b", maxSource), Maybe},
		{`^a$`, "a|" + strings.Repeat(".{999}", 30), Maybe},
		{`^a$`, "[" + strings.Repeat(`\p{L}`, 800) + "]", Maybe},
	} {
		if got := new(Budget).Refuses(Pattern(c.after), matching(c.before)); got != c.want {
			t.Errorf("%s to %.40s: got %d, want %d", c.before, c.after, got, c.want)
		}
	}
}

func TestADiffSharesOneBudget(t *testing.T) {
	var b Budget
	for range maxStepsInAll / maxSteps {
		b.Refuses(Pattern(`a[ab]{40}[cd]`), matching(`a[ab]{40}c`))
	}
	if got := b.Refuses(Pattern(`a`), matching(`a`)); got != Maybe {
		t.Errorf("got %d after %d steps", got, b.spent)
	}
}

// patterns mean the same to package regexp as in JavaScript, on strings without a line break.
func patterns(depth int) *rapid.Generator[string] {
	atom := rapid.SampledFrom([]string{"a", "b", "1", "-", ".", "[ab]", "[^a]", `\d`, `\w`, `\W`, "[a-c1]", "^", "$", `\b`, `\B`, ""})
	if depth == 0 {
		return atom
	}
	sub := patterns(depth - 1)
	return rapid.Custom(func(t *rapid.T) string {
		layout := rapid.SampledFrom([]string{"X", "XY", "XY", "(X|Y)", "(X)*", "(X)+Y", "(?:X)?", "(X){2}", "(X){1,2}?", "^X$"}).Draw(t, "layout")
		return strings.NewReplacer("X", sub.Draw(t, "x"), "Y", sub.Draw(t, "y")).Replace(layout)
	})
}

// Within a maximum length every kind of string can be tried, so the verdict must be exact. Without
// one, it must still find what the short strings show.
func TestVerdictsAgreeWithTryingEveryString(t *testing.T) {
	const longest = 4
	all := []string{""}
	for i := 0; len(all[i]) < longest; i++ {
		for _, r := range "abc12z-!" { // one of each group that the patterns tell apart
			all = append(all, all[i]+string(r))
		}
	}
	verdicts := map[Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		before, after := patterns(2).Draw(t, "before"), patterns(2).Draw(t, "after")
		s := matching(before)
		s.Within = append(s.Within, Pattern(`^.*$`))
		s.MinLength, s.MaxLength = rapid.IntRange(0, 2).Draw(t, "min"), rapid.IntRange(1, longest).Draw(t, "max")
		candidates := all
		if s.Limited = rapid.IntRange(0, 4).Draw(t, "limited") == 3; s.Limited {
			s.Listed = rapid.SliceOfN(rapid.SampledFrom(all[:100]), 1, 5).Draw(t, "enum")
			candidates = s.Listed
		}
		was, is, want := regexp.MustCompile(before), regexp.MustCompile(after), No
		if slices.ContainsFunc(candidates, func(c string) bool {
			return len(c) >= s.MinLength && len(c) <= s.MaxLength && was.MatchString(c) && !is.MatchString(c)
		}) {
			want = Yes
		}
		if got := new(Budget).Refuses(Pattern(after), s); got != want {
			t.Fatalf("%s to %s: got %d, want %d", before, after, got, want)
		}
		if s.MaxLength = math.MaxInt; new(Budget).Refuses(Pattern(after), s) < want {
			t.Fatalf("%s to %s refuses nothing once longer strings are allowed", before, after)
		}
		if got := new(Budget).Refuses(Pattern(before+"|"+after), s); got != No {
			t.Fatalf("%s|%s refuses what %[1]s does not: %[3]d", before, after, got)
		}
		verdicts[want]++
	})
	if verdicts[Yes] < 10 || verdicts[No] < 10 {
		t.Errorf("one verdict was hardly tested: %v", verdicts)
	}
}

func FuzzRefuses(f *testing.F) {
	f.Add(`^(?<a>[\w-.]{1,3})\k<a>$`, `(?=\u{41})\p{L}\x4`)
	f.Fuzz(func(t *testing.T, before, after string) {
		if new(Budget).Refuses(Pattern(before), matching(before)) == Yes {
			t.Errorf("%q refuses what it matches", before)
		}
		new(Budget).Refuses(Pattern(after), matching(before))
	})
}
