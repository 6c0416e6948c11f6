package words

import (
	"strings"
	"sync"
)

// phrases lists, for each concept, its phrases with commas between them. Spaces and punctuation
// inside a phrase do not count. A final * allows any ending.
type phrases map[Concept]string

// lexicon is a trie of folded phrases, with its edges in one open-addressed table.
type lexicon struct {
	edges [1 << edgeBits]edge
	nodes []node
	latin map[rune]rune
}

const edgeBits = 15

type edge struct {
	letter   rune
	from, to uint16
}

type node struct{ whole, stem Concept }

var loadLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{nodes: make([]node, 1, 1<<(edgeBits-1)), latin: latinTwins()}
	for _, language := range []phrases{english(), spanish(), french(), portuguese(), italian()} {
		l.add(language, 0)
	}
	for _, language := range []phrases{german(), russian(), chinese(), japanese(), korean()} {
		l.add(language, FreeOrder)
	}
	return l
})

func (l *lexicon) add(language phrases, shared Concept) {
	s := speller{lexicon: l}
	for concept, list := range language {
		for phrase := range strings.SplitSeq(list, ",") {
			var at uint16
			for _, c := range s.spell(phrase) {
				e := l.edge(at, c.letter)
				if e.to == 0 {
					*e = edge{c.letter, at, uint16(len(l.nodes))}
					l.nodes = append(l.nodes, node{})
				}
				at = e.to
			}
			if strings.HasSuffix(phrase, "*") {
				l.nodes[at].stem |= concept | shared
			} else {
				l.nodes[at].whole |= concept | shared
			}
		}
	}
}

// edge returns the edge that leaves a node by a letter, or the empty slot where it belongs.
func (l *lexicon) edge(from uint16, letter rune) *edge {
	for slot := (uint32(from)<<16 ^ uint32(letter)) * 0x9e3779b1 >> (32 - edgeBits); ; slot++ {
		e := &l.edges[slot%(1<<edgeBits)]
		if e.to == 0 || e.from == from && e.letter == letter {
			return e
		}
	}
}

// longest finds the longest phrase that starts cells, and its length. With glued set, a phrase
// may end inside a word.
func (l *lexicon) longest(cells []cell, glued bool) (found Concept, length int) {
	var at uint16
	ends, stemAt := softGap, -1
	for i, c := range cells {
		if i > 0 && c.gap >= clauseGap && !c.alone && !cells[i-1].alone {
			break
		}
		if at = l.edge(at, c.letter).to; at == 0 {
			break
		}
		if i > 0 && c.gap > softGap && !Unspaced(c.letter) {
			ends = spaceGap // a phrase that runs into a further word must take all of it
		}
		n := l.nodes[at]
		if n.whole != 0 && (i+1 == len(cells) || cells[i+1].gap >= ends || Unspaced(cells[i+1].letter) || glued && i > 1) {
			found, length, stemAt = n.whole|n.stem, i+1, -1
		} else if n.stem != 0 {
			found, stemAt = n.stem, i
		}
	}
	// Only now, or a long word would be read to its end for each phrase that it is made of.
	if stemAt >= 0 {
		length = wordEnd(cells, stemAt, softGap)
	}
	return found, length
}

// wordEnd returns the index after the word that holds cells[i], reading on over gaps up to a width.
func wordEnd(cells []cell, i int, over gap) int {
	i++
	for i < len(cells) && cells[i].gap <= over && !Unspaced(cells[i].letter) {
		i++
	}
	return i
}
