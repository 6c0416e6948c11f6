package words

import "testing"

// A table that fills up would make every look-up slow, and a full one would hang.
func TestLexiconFitsItsTable(t *testing.T) {
	l := loadLexicon()
	if len(l.nodes) > len(l.edges)/2 {
		t.Errorf("%d nodes for %d slots: raise edgeBits", len(l.nodes), len(l.edges))
	}
	if root := l.nodes[0]; root != (node{}) {
		t.Errorf("an empty phrase stands for %b", root)
	}
}
