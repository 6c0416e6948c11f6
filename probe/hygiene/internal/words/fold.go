package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Letters that pass for a Latin one, each followed by it.
const (
	twins = "аaеeоoрpсcуyхxіiјjѕsԁdһhԛqԝwӏlѵvүyАAВBЕEКKМMНHОOРPСCТTУYХXІIЈJЅSԚQԜWҮYӀI" +
		"οoνvρpιiαaυuϲcϳjΑAΒBΕEΖZΗHΙIΚKΜMΝNΟOΡPΤTΥYΧX" + "օoոnսuհhցgզqՕOՍUՏS" +
		"ᎪAᏴBᏟCᎠDᎬEᏀGᎻHᎫJᏦKᏞLᎷMᏢPᏒRᏚSᎢTᏙVᎳWᏃZ"
	nearTwins = "вbкkмmтtεeκkτtηnχxγyωw" + "ıiɡgɑaɩiłløođdßs" + "ᴀaʙbᴄcᴅdᴇeꜰfɢgʜhɪiᴊjᴋkʟlᴍmɴnᴏoᴘpʀrꜱsᴛtᴜuᴠvᴡwʏyᴢz"
)

// PassesForLatin reports whether r is a letter of another script that looks like a Latin letter.
func PassesForLatin(r rune) bool {
	return r >= utf8.RuneSelf && strings.ContainsRune(twins, r)
}

// HasTwin reports whether another script has a letter that looks like the ASCII letter r.
func HasTwin(r rune) bool {
	return r < utf8.RuneSelf && strings.ContainsRune(twins, r)
}

func latinTwins() map[rune]rune {
	pairs := []rune(twins + nearTwins)
	latin := make(map[rune]rune, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		latin[pairs[i]] = unicode.ToLower(pairs[i+1])
	}
	// Н must stay the capital of н, or Russian "Не" would read as English "he".
	delete(latin, 'Н')
	return latin
}

// fold gives the one form that all spellings of a letter share. The lexicon is folded too, so
// Russian survives having half its letters turned into Latin ones.
func (l *lexicon) fold(r rune) rune {
	if r >= utf8.RuneSelf {
		if Unspaced(r) {
			return r
		}
		if latin, ok := l.latin[r]; ok {
			r = latin
		} else if latin, ok := l.latin[unicode.ToLower(r)]; ok {
			r = latin
		}
	}
	if r = unicode.ToLower(r); r == 'l' {
		return 'i' // l and I are one shape in many fonts
	}
	return r
}

// decompose spells the first character of s without its styling, accents apart from their letter.
// It returns nil if there is nothing to change.
func decompose(s string, r rune) []byte {
	switch {
	case r >= '🅐' && r <= '🅩':
		return []byte{byte('a' + r - '🅐')}
	case r >= '🅰' && r <= '🆉':
		return []byte{byte('a' + r - '🅰')}
	case r >= '🇦' && r <= '🇿':
		return []byte{byte('a' + r - '🇦')}
	}
	// A longer one is a whole word or phrase, of up to 18 letters, and no way to restyle a letter.
	const longest = 12 // bytes
	if parts := norm.NFKD.PropertiesString(s).Decomposition(); len(parts) <= longest {
		return parts
	}
	return nil
}

// Unspaced reports whether r is kana, a Han character or Hangul, where a phrase may start anywhere.
func Unspaced(r rune) bool {
	return r >= 0x3041 && r <= 0x30ff && r != '・' || r >= 0x3400 && r <= 0x9fff || r >= 0xac00 && r <= 0xd7a3
}
