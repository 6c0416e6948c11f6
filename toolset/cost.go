package toolset

import (
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Cost estimates how much of a model's context a list takes.
type Cost struct {
	// Bytes is the length of the instructions and of each tool's surface as canonical JSON.
	Bytes int `json:"bytes"`
	// Tokens is a rule of thumb, not a tokenizer's count: one for every 4 bytes of ASCII and one
	// for every 3 other bytes, which is one for a Chinese or Japanese character.
	Tokens int `json:"approximate_tokens"`
}

// Cost estimates the context that the instructions and the tools take.
func (l *List) Cost() Cost {
	var ascii, other int
	count := func(text []byte) {
		for _, c := range text {
			if c < utf8.RuneSelf {
				ascii++
			} else {
				other++
			}
		}
	}
	count([]byte(norm.NFC.String(l.Instructions())))
	for i, text := range l.examined().shown[Tools].texts {
		if text == nil {
			text = l.tools[i].JSON
		}
		count(text)
	}
	return Cost{Bytes: ascii + other, Tokens: (3*ascii + 4*other + 11) / 12}
}
