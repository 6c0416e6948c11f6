package term

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/internal/worddiff"
)

const (
	// maxProse is how much of one changed passage is shown, and context how much on each side of it.
	maxProse = 2000
	context  = 60
	// maxCompared is how many characters of each text a word diff reads, from their first difference on.
	maxCompared = 32 << 10
)

// wordDiff shows how a text was rewritten, as [-removed-] and {+added+} words among the others.
// Long unchanged stretches are left out.
func (p *Printer) wordDiff(before, after string) []Span {
	before, after = withoutCommonEnds(before, after)
	was, is := text.Cap(before, maxCompared), text.Cap(after, maxCompared)
	spans := p.wordDiffs.Diff(text.Escape(was), text.Escape(is))
	shown := make([]Span, len(spans))
	for i, span := range spans {
		switch span.Op {
		case worddiff.Removed:
			shown[i] = Bad.Of("[-" + changedText(span.Text, "-]") + "-]")
		case worddiff.Added:
			shown[i] = Good.Of("{+" + changedText(span.Text, "+}") + "+}")
		case worddiff.Same:
			text := surroundings(oneLine(span.Text), i > 0, i < len(spans)-1)
			shown[i] = Plain.Of(defuse(defuse(text, "[-"), "{+"))
		}
	}
	if was != before || is != after {
		shown = append(shown, Faint.Of(" (too long to show in full; see --json)"))
	}
	return shown
}

// withoutCommonEnds drops what two texts start and end with alike, but for more than is shown of it.
func withoutCommonEnds(a, b string) (string, string) {
	const kept = 32 * context // bytes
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

func changedText(text, closingMark string) string {
	text = strings.ReplaceAll(text, "\u00a0", `\u00a0`) // or the change could not be seen
	if strings.TrimSpace(text) == "" {
		return excerpt(strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, " ", "·").Replace(text), context)
	}
	return defuse(excerpt(oneLine(text), maxProse), closingMark)
}

// defuse breaks up a mark that the text itself holds, with which it could pass new words off as old.
func defuse(text, mark string) string {
	return strings.ReplaceAll(text, mark, mark[:1]+`\`+mark[1:])
}

// oneLine makes each run of white space one space, so that padding pushes nothing out of sight.
func oneLine(text string) string {
	padded := strings.Join(strings.Fields("."+text+"."), " ")
	return padded[1 : len(padded)-1]
}

// excerpt cuts a text, and says so.
func excerpt(content string, maxRunes int) string {
	length := utf8.RuneCountInString(content)
	if length <= maxRunes {
		return content
	}
	return fmt.Sprintf("%s (%s characters in all; see --json)", text.Cap(content, maxRunes), text.Number(length))
}

// surroundings keeps of an unchanged text the words next to the changes before and after it.
func surroundings(text string, changeBefore, changeAfter bool) string {
	runes := []rune(text)
	if len(runes) <= 3*context {
		return text
	}
	var head, tail string
	if changeBefore {
		head = string(runes[:context])
		if end := strings.LastIndexByte(head, ' '); end > len(head)/2 {
			head = head[:end+1]
		}
	}
	if changeAfter {
		tail = string(runes[len(runes)-context:])
		if start := strings.IndexByte(tail, ' '); start >= 0 && start < len(tail)/2 {
			tail = tail[start:]
		}
	}
	return head + "…" + tail
}
