package report

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func marked(spans []Piece) string {
	var text strings.Builder
	for _, span := range spans {
		fmt.Fprintf(&text, map[PieceKind]string{Same: "%s", Removed: "[%s]", Added: "{%s}"}[span.Kind], span.Text)
	}
	return text.String()
}

func TestDiff(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", ""},
		{"", "New.", "{New.}"},
		{"Adds a note.", "Adds and mails a note.", "Adds {and mails }a note."},
		{"Reads one file, then stops.", "Writes two files, then goes.", "[Reads one file]{Writes two files}, then [stops]{goes}."},
		{"查询数据库中的记录", "删除数据库中的全部记录", "[查询]{删除}数据库中的{全部}记录"},
		{"a cafe\u0301 b", "a cafe b", "a [cafe\u0301]{cafe} b"},
		{"by 👩\u200d🔬", "by 👩\u200d🚀", "by [👩\u200d🔬]{👩\u200d🚀}"},
		{`a \u200b b`, `a \u202e b`, `a [\u200b]{\u202e} b`},
		{"Lists the known ships", "Deletes the entire fleet of ships", "[Lists the known]{Deletes the entire fleet of} ships"},
		{"a b", "a\nb", "a[ ]{\n}b"},
	} {
		if got := marked(new(Differ).diff(c[0], c[1])); got != c[2] {
			t.Errorf("got %q, want %q", got, c[2])
		}
	}
}

func checkSpelling(t *testing.T, before, after string) []Piece {
	t.Helper()
	spans := new(Differ).diff(before, after)
	var first, second strings.Builder
	for _, span := range spans {
		if span.Kind != Added {
			first.WriteString(span.Text)
		}
		if span.Kind != Removed {
			second.WriteString(span.Text)
		}
	}
	if first.String() != before || second.String() != after {
		t.Fatalf("%.200q does not spell %.100q and %.100q", marked(spans), before, after)
	}
	return spans
}

func randomText(random *rand.Rand, words int) string {
	vocabulary := []string{"a", "b ", "tide ", " ", ", ", "潮", "\u0301", "\xff", "\n"}
	var text strings.Builder
	for range words {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
	}
	return text.String()
}

func TestSpansSpellBothTexts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		checkSpelling(t, randomText(random, random.IntN(20)), randomText(random, random.IntN(20)))
	}
}

func TestLongTextsKeepSmallEditsApart(t *testing.T) {
	same := randomText(rand.New(rand.NewPCG(1, 2)), 10_000)
	if spans := checkSpelling(t, "x "+same+" y", "z "+same+" w"); len(spans) != 5 {
		t.Errorf("two small edits gave %d spans", len(spans))
	}
}

func TestOnceItsTimeIsSpentADifferShowsTextsAsReplaced(t *testing.T) {
	d := Differ{spent: diffTime - time.Nanosecond}
	d.diff("a b", "a c")
	if got := marked(d.diff("a b", "a c")); got != "[a b]{a c}" {
		t.Error(got)
	}
	padding := strings.Repeat("x", 5000)
	if got := marked(d.Words(padding+" old", padding+" new", 2)); got != "[x old]{x new}" {
		t.Errorf("padding hides the change: %.100s", got)
	}
}

func BenchmarkCostliestDiffs(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, texts := range map[string][2]string{
		"unrelated":  {randomText(random, 20_000), randomText(random, 20_000)},
		"repetitive": {"b" + strings.Repeat(",", 32_000) + "b", strings.Repeat(",", 16_000) + "c"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				new(Differ).Words(texts[0], texts[1], 60)
			}
		})
	}
}
