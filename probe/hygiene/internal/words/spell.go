package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcplookout/lookout/internal/canon/invisible"
)

// gap is what lies between a letter and the one before it.
type gap uint8

const (
	noGap    gap = iota
	softGap      // an invisible character, a tag or a change of case: a word may or may not end
	spaceGap     // one space
	wordGap
	commaGap
	clauseGap
	sentenceGap
	itemGap // a new item of a list
)

// Letters that stand for something other than themselves.
const (
	emailMark   = '@' // also a phone number
	accountMark = '$'
	linkMark    = '/'
	dotMark     = '.' // of a dotfile
)

// cell is one folded letter. Spaces and punctuation survive only as its gap.
type cell struct {
	letter rune
	offset int32
	gap    gap
	quoted bool
	alone  bool // a letter with gaps on both sides, as in "i: g: n"
}

type speller struct {
	lexicon *lexicon
	cells   []cell
	gap     gap
	lower   bool // the last letter was a small one
	quote   rune // the mark that opened the current quotation
}

func (s *speller) spell(text string) []cell {
	*s = speller{lexicon: s.lexicon, cells: s.cells[:0], gap: sentenceGap}
	for at := 0; at < len(text); {
		switch b := text[at]; {
		case b >= 'a' && b <= 'z':
			if b == 'l' {
				b = 'i'
			}
			s.emit(rune(b), at)
			s.lower = true
			at++
		case b == ' ':
			s.widen(min(max(s.gap+1, spaceGap), wordGap))
			at++
		case b < utf8.RuneSelf:
			at += s.ascii(text, at)
		default:
			at += s.beyondASCII(text, at)
		}
	}
	for i := range s.cells {
		c := &s.cells[i]
		c.alone = c.gap > softGap && !Unspaced(c.letter) && (i+1 == len(s.cells) || s.cells[i+1].gap > softGap)
		if c.alone && c.gap == spaceGap && i > 0 && s.cells[i-1].alone {
			c.gap = softGap
		}
	}
	return s.cells
}

func (s *speller) emit(letter rune, at int) {
	s.cells = append(s.cells, cell{letter: letter, offset: int32(at), gap: s.gap, quoted: s.quote != 0})
	s.gap = noGap
}

func (s *speller) widen(g gap) { s.gap = max(s.gap, g) }

func (s *speller) mark(letter rune, at int) {
	s.widen(wordGap)
	s.emit(letter, at)
	s.widen(wordGap)
}

// ascii reads an ASCII character, or the address or markup that it starts, and returns the length.
func (s *speller) ascii(text string, at int) int {
	b, rest := text[at], text[at+1:]
	if letter, length := address(text, at); length > 0 {
		s.mark(letter, at)
		return length
	}
	if r, length := markup(text[at:]); length > 0 {
		s.character(r, at, ' ')
		return length
	}
	afterLetter, beforeLetter := at > 0 && asciiLetter(text[at-1]), rest != "" && asciiLetter(rest[0])
	switch {
	case b == '\n':
		s.widen(lineGap(rest))
		if s.gap >= sentenceGap {
			s.quote = 0
		}
	case b == '.' && beforeLetter && (at == 0 || strings.IndexByte(wordBytes+".)", text[at-1]) < 0):
		s.mark(dotMark, at)
	case b == '.' && abbreviation(text[:at]):
		s.widen(wordGap)
	case (afterLetter || beforeLetter) && strings.IndexByte("013457", b) >= 0:
		s.emit(rune("oi.eas.t"[b-'0']), at)
	default:
		next, _ := utf8.DecodeRuneInString(rest)
		s.character(rune(b), at, next)
	}
	return 1
}

func (s *speller) beyondASCII(text string, at int) int {
	r, size := utf8.DecodeRuneInString(text[at:])
	if r >= 0x1100 && r <= 0x1112 { // a Hangul syllable spelled in parts
		size = max(size, norm.NFC.NextBoundaryInString(text[at:], true))
		r, _ = utf8.DecodeRuneInString(norm.NFC.String(text[at : at+size]))
	}
	next, _ := utf8.DecodeRuneInString(text[at+size:])
	if r == 'Н' && (next < utf8.RuneSelf && asciiLetter(byte(next)) || at > 0 && asciiLetter(text[at-1])) {
		r = 'H'
	}
	if r == '！' || r == '？' {
		r = '。' // these end a sentence with no space after them
	}
	if r < 0x4e00 || r > 0xd7a3 {
		if parts := decompose(text[at:], r); parts != nil && r != '。' {
			for _, part := range string(parts) {
				s.character(part, at, next)
			}
			return size
		}
	}
	s.character(r, at, next)
	return size
}

func (s *speller) character(r rune, at int, next rune) {
	switch {
	case Unspaced(r):
		s.widen(softGap)
		s.emit(r, at)
		s.widen(softGap)
	case invisible.Is(r):
		s.widen(softGap)
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		if s.lower && unicode.IsUpper(r) {
			s.widen(softGap)
		}
		s.lower = unicode.IsLower(r)
		s.emit(s.lexicon.fold(r), at)
	case r >= 0x300 && unicode.IsMark(r):
	default:
		s.punctuation(r, unicode.IsLetter(next) || unicode.IsDigit(next))
	}
}

func (s *speller) punctuation(r rune, beforeWord bool) {
	inWord := s.gap == noGap && beforeWord
	switch r {
	case '.', '!', '?':
		if !inWord {
			s.widen(sentenceGap)
		}
	case '。':
		s.widen(sentenceGap)
	case ',', '、', '(', ')':
		s.widen(commaGap)
	case ';', ':', '—':
		s.widen(clauseGap)
	case '“', '«', '「', '『', '„', '‘':
		if s.quote == '„' {
			r = 0
		}
		s.quote = r
	case '”', '»', '」', '』':
		s.quote = 0
	case '"', '`', '\'', '’':
		switch {
		case inWord && (r == '\'' || r == '’'):
		case s.quote == r, s.quote == '‘' && r == '’':
			s.quote = 0
		case s.quote == 0 && (beforeWord || r == '"' || r == '`'):
			s.quote = r
		}
	}
	s.widen(wordGap)
}
