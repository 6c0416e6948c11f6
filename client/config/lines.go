package config

import (
	"bytes"
	"slices"
)

const blockSize = 4096

// lineIndex turns offsets into line numbers. It keeps the first line of each block, so a file of
// nothing but line ends costs no more than another.
type lineIndex struct {
	text  []byte
	first []int
}

func indexLines(text []byte) lineIndex {
	l := lineIndex{text, []int{1}}
	for block := range slices.Chunk(text, blockSize) {
		l.first = append(l.first, l.first[len(l.first)-1]+bytes.Count(block, []byte("\n")))
	}
	return l
}

func (l lineIndex) line(offset int) int {
	block := offset / blockSize
	return l.first[block] + bytes.Count(l.text[block*blockSize:offset], []byte("\n"))
}
