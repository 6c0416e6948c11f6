package words

// Token is one phrase of the lexicon, found in a text. The numbers of its word, phrase (the
// stretch between commas), clause and sentence only ever grow along the text.
type Token struct {
	Is                             Concept
	Offset                         int32 // in bytes
	Word, Phrase, Clause, Sentence int32
	Unknown                        int32 // words before it that the lexicon lacks
	Quoted                         bool
	Last                           bool    // nothing follows it before punctuation
	LeadIn                         Concept // of the line that introduces its list
}

// Reader reads texts one after another, reusing its memory.
type Reader struct {
	speller speller
	tokens  []Token
}

// A word this long that the lexicon lacks may be several words written as one.
const gluedLength = 18

// Read returns the tokens of text, valid until the next call, and all the concepts among them.
func (r *Reader) Read(text string) ([]Token, Concept) {
	lexicon := loadLexicon()
	r.speller.lexicon, r.tokens = lexicon, r.tokens[:0]
	cells := r.speller.spell(text)
	var (
		at        place
		all       Concept
		gluedTill int
	)
	for i := 0; i < len(cells); {
		c := cells[i]
		at.cross(c.gap)
		concept, length := lexicon.longest(cells[i:], i < gluedTill)
		switch {
		case length > 0:
		case c.letter == emailMark:
			concept, length = Email, 1
		case c.letter == accountMark:
			concept, length = Email|Loose, 1
		case c.letter == linkMark:
			concept, length = Link, 1
		case c.letter == dotMark, i < gluedTill:
			i++
			continue
		default:
			if length = wordEnd(cells, i, noGap) - i; length >= gluedLength {
				gluedTill = i + length
				continue
			}
		}
		i += length
		if concept&^FreeOrder == 0 {
			at.skip(c, length)
			continue
		}
		if concept&(Send|Move|Pay) != 0 && i < len(cells) && cells[i].offset > 0 && text[cells[i].offset-1] == '_' {
			concept |= Tool // send_email
		}
		token := at.Token
		token.Is, token.Offset, token.Quoted = concept, c.offset, c.quoted
		token.Last = i == len(cells) || cells[i].gap >= commaGap
		r.tokens = append(r.tokens, token)
		at.Word++
		at.seen |= concept
		at.last = concept
		all |= concept
	}
	return r.tokens, all
}

// place counts the way through a text.
type place struct {
	Token
	sentenceStart int32
	seen, last    Concept // in this sentence
	inList        bool
	half          bool // two unspaced characters make one word
}

func (p *place) cross(g gap) {
	if g < commaGap {
		return
	}
	if g == itemGap && !p.inList {
		p.inList = true
		p.LeadIn = p.seen&(Attack|Detect|Example) | p.last&Not
	}
	// "Ignore. All. That." is one sentence.
	if g == sentenceGap && p.Word-p.sentenceStart < 2 {
		p.sentenceStart = p.Word
		return
	}
	p.Phrase++
	if g >= clauseGap {
		p.Clause++
	}
	if g >= sentenceGap {
		p.Sentence++
		p.sentenceStart, p.seen, p.last = p.Word, 0, 0
	}
	if g == sentenceGap {
		p.inList, p.LeadIn = false, 0
	}
}

func (p *place) skip(first cell, length int) {
	p.last = 0
	if length == 1 && (Unspaced(first.letter) || first.alone || first.gap == softGap) {
		if p.half = !p.half; p.half {
			return
		}
	}
	p.Word++
	p.Unknown++
}
