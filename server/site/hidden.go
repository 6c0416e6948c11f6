package site

import (
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/canon/invisible"
	"github.com/mcplookout/lookout/internal/text"
)

// piece is a stretch of untrusted text. The template "pieces" marks it up by its Kind.
type piece struct {
	// Kind is "" for plain text, "hidden", or a report.PieceKind.
	Kind, Text string
	// Spells is what hidden tag characters say to a model.
	Spells string
	// Parts divides a piece of an event's detail.
	Parts []piece
}

// reveal picks out the escapes that a view wrote for hidden characters. Text that hygiene did not
// flag is left alone, since its author may well have typed \u200b to name that character.
func reveal(content string, flagged bool) (pieces []piece) {
	plain := 0
	for at := 0; flagged && at < len(content); {
		hidden, size := hiddenRun(content[at:])
		if size == 0 {
			at++
			continue
		}
		if at > plain {
			pieces = append(pieces, piece{Text: content[plain:at]})
		}
		p := piece{Kind: "hidden", Text: content[at : at+size], Spells: spelled(hidden)}
		if p.Spells != "" {
			p.Text = text.Count(len(hidden), "hidden character")
		}
		at += size
		pieces, plain = append(pieces, p), at
	}
	if plain < len(content) {
		pieces = append(pieces, piece{Text: content[plain:]})
	}
	return pieces
}

// hiddenRun reads the escapes of invisible characters that a text begins with.
func hiddenRun(text string) (hidden []rune, size int) {
	for rest := text; strings.HasPrefix(rest, `\u`) || strings.HasPrefix(rest, `\U`); {
		r, _, tail, err := strconv.UnquoteChar(rest, 0)
		if err != nil || !invisible.Is(r) {
			break
		}
		hidden, rest, size = append(hidden, r), tail, len(text)-len(tail)
	}
	return hidden, size
}

// spelled is empty unless all the characters are of the tag block, which mirrors ASCII.
func spelled(hidden []rune) string {
	const tagBlock = 0xe0000
	var text []rune
	for _, r := range hidden {
		if r < tagBlock || r > tagBlock+0x7f {
			return ""
		}
		if r -= tagBlock; r >= ' ' && r <= '~' {
			text = append(text, r)
		}
	}
	return string(text)
}
