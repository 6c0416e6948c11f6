package toolset

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// respaced returns the change of a text as WhitespaceChanged if the words are the same, and else as it is.
func respaced(change Change, texts canon.Pair) Change {
	if texts.Before.Kind() != canon.String || !sameWords(texts.Before, texts.After) {
		return change
	}
	return Change{Kind: WhitespaceChanged, Path: change.Path, Summary: "white space changed"}
}

// sameWords reports whether two values differ at most in the white space around the words of their strings.
func sameWords(a, b canon.Value) bool {
	switch {
	case a.Raw() == b.Raw():
		return true
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == canon.String:
		return slices.Equal(strings.Fields(a.Text()), strings.Fields(b.Text()))
	case a.Kind() == canon.Array:
		return slices.EqualFunc(a.Items(), b.Items(), sameWords)
	}
	return a.Kind() == canon.Object && slices.EqualFunc(a.Fields(), b.Fields(), func(x, y canon.Field) bool {
		return x.Key == y.Key && sameWords(x.Value, y.Value)
	})
}
