package report

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/mcplookout/lookout/internal/text"
)

const (
	// maxCompared is how many characters of each text a word diff reads, from their first difference on.
	maxCompared = 32 << 10
	diffTime    = time.Second
)

// Differ words changes. Its word diffs share a second, after which a text is shown as replaced.
// The zero value is ready for one page or output.
type Differ struct{ spent time.Duration }

// Words shows how a text was rewritten, with so many runes of context on each side of a change.
func (d *Differ) Words(before, after string, context int) []Piece {
	return d.abridged(before, after, context, d.diff)
}

// spacing is Words for two texts with the same words. It spells out the white space that differs.
func (d *Differ) spacing(before, after string, context int) []Piece {
	return d.abridged(before, after, context, func(before, after string) (pieces []Piece) {
		was, is := spacedWord().FindAllStringSubmatch(before, -1), spacedWord().FindAllStringSubmatch(after, -1)
		var same strings.Builder
		add := func(kind PieceKind, content string) {
			if content != "" {
				pieces = append(pieces, Piece{kind, content})
			}
		}
		// A text's last match is the white space at its end, which the other may lack.
		was, is = append(was, []string{"", "", ""}), append(is, []string{"", "", ""})
		for i := range min(len(was), len(is)) {
			if was[i][2] != is[i][2] { // one was cut short, or has an escape for its white space
				return d.diff(before, after)
			}
			if was[i][1] == is[i][1] {
				same.WriteString(was[i][1])
			} else {
				add(Same, same.String())
				add(Removed, visibleSpace(was[i][1]))
				add(Added, visibleSpace(is[i][1]))
				same.Reset()
			}
			same.WriteString(was[i][2])
		}
		add(Same, same.String())
		return pieces
	})
}

// spacedWord matches a word with the white space before it.
var spacedWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\s\pZ]*)([^\s\pZ]*)`) })

func visibleSpace(space string) string {
	quoted := strconv.QuoteToASCII(space)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], " ", "·")
}

// abridged leaves the long unchanged stretches out of a diff.
func (d *Differ) abridged(before, after string, context int, diff func(before, after string) []Piece) (pieces []Piece) {
	if d.spent >= diffTime {
		before, after = withoutCommonEnds(before, after, context)
	} else if max(len(before), len(after)) > maxCompared {
		before, after = withoutCommonEnds(before, after, 32*context)
	}
	was, is := text.Cap(before, maxCompared), text.Cap(after, maxCompared)
	all := diff(text.Escape(was), text.Escape(is))
	for i, p := range all {
		runes := []rune(p.Text)
		if p.Kind != Same || len(runes) <= 3*context {
			pieces = append(pieces, p)
			continue
		}
		if head := string(runes[:context]); i > 0 {
			if end := strings.LastIndexByte(head, ' '); end > len(head)/2 {
				head = head[:end+1]
			}
			pieces = append(pieces, Piece{Same, head})
		}
		pieces = append(pieces, Piece{Gap, "…"})
		if tail := string(runes[len(runes)-context:]); i < len(all)-1 {
			if start := strings.IndexByte(tail, ' '); start > 0 && start < len(tail)/2 {
				tail = tail[start:]
			}
			pieces = append(pieces, Piece{Same, tail})
		}
	}
	if was != before || is != after {
		pieces = append(pieces, Piece{Note, " (too long to show in full)"})
	}
	return pieces
}

// withoutCommonEnds drops what two texts start and end with alike, but for so many bytes.
func withoutCommonEnds(a, b string, kept int) (string, string) {
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	head, tail = max(head-kept, 0), max(tail-kept, 0)
	for head > 0 && !utf8.RuneStart(a[head]) {
		head--
	}
	for tail > 0 && !utf8.RuneStart(a[len(a)-tail]) {
		tail--
	}
	return a[head : len(a)-tail], b[head : len(b)-tail]
}

// wordPattern matches a word or an escape such as \u200b, a run of white space, or one other character
// with its marks and joiners. In scripts written without spaces, each character is a word.
var wordPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:\\?[^\pP\pS\pZ\pC\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]|_)+|\s+|.(?:\pM|\x{200d}.?)*`)
})

// diff gives pieces of which the Same and Removed spell the first text, and the Same and Added the second.
func (d *Differ) diff(before, after string) (pieces []Piece) {
	// The library compares runes, so each distinct word is given one.
	const firstCode = 0x10000
	var words []string
	codes := map[string]rune{}
	encode := func(content string) (encoded []rune) {
		for _, word := range wordPattern().FindAllString(content, -1) {
			if codes[word] == 0 {
				codes[word], words = firstCode+rune(len(words)), append(words, word) //nolint:gosec // the texts are capped
			}
			encoded = append(encoded, codes[word])
		}
		return encoded
	}
	var removed, added strings.Builder
	flush := func(same string) {
		for _, p := range []Piece{{Removed, removed.String()}, {Added, added.String()}, {Same, same}} {
			if p.Text != "" {
				pieces = append(pieces, p)
			}
		}
		removed.Reset()
		added.Reset()
	}
	if d.spent >= diffTime {
		removed.WriteString(before)
		added.WriteString(after)
		flush("")
		return pieces
	}
	defer func(began time.Time) { d.spent += time.Since(began) }(time.Now())
	library := diffmatchpatch.DiffMatchPatch{DiffTimeout: diffTime - d.spent}
	edits := library.DiffMainRunes(encode(before), encode(after), false)
	for i, edit := range edits {
		var content strings.Builder
		for _, code := range edit.Text {
			content.WriteString(words[code-firstCode])
		}
		switch s := content.String(); {
		case edit.Type == diffmatchpatch.DiffDelete:
			removed.WriteString(s)
		case edit.Type == diffmatchpatch.DiffInsert:
			added.WriteString(s)
		case i < len(edits)-1 && isScrap(s, max(removed.Len(), added.Len())):
			removed.WriteString(s)
			added.WriteString(s)
		default:
			flush(s)
		}
	}
	flush("")
	return pieces
}

// isScrap reports a space or a stray word after a change of this length. Kept between two changes,
// it would only cut a new sentence to shreds.
func isScrap(same string, change int) bool {
	const longest = 12 // bytes
	words := len(strings.Fields(same))
	return change > 0 && len(same) <= longest && (words == 0 || words == 1 && len(same) < change)
}
