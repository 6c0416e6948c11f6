package compat

import (
	"errors"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/dlclark/regexp2/v2/syntax"
)

// Patterns are only parsed, and never run.

type engine int

const (
	inJavaScript engine = iota // new RegExp(pattern, "u")
	anywhere
)

type patternKey struct {
	pattern string
	engine  engine
}

// compiles is true for a pattern over the limits, which makes the report partial.
func (s *scanner) compiles(pattern string, e engine) bool {
	if verdict, known := s.patterns[patternKey{pattern, e}]; known {
		return verdict
	}
	if len(pattern) > MaxPattern || s.patternBytes+len(pattern) > MaxPatterns {
		s.partial = true
		return true
	}
	s.patternBytes += len(pattern)
	verdict := e == anywhere && isBalanced(pattern) || javaScriptCompiles(pattern)
	s.patterns[patternKey{strings.Clone(pattern), e}] = verdict
	return verdict
}

// soundTokens matches the escapes, classes, counts and groups that JavaScript has.
var soundTokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\[pPu]\{[^}]*\}|\\[^AGZz]|\[(?:\\.|[^\]\\])*\]|\{\d+(?:,\d*)?\}|\(\?(?:[:=!<]|[ims-]+:)`)
})

func javaScriptCompiles(pattern string) bool {
	// The library's ECMAScript mode still takes lone brackets, and the anchors and groups of .NET.
	if rest := soundTokens().ReplaceAllLiteralString(pattern, "x"); strings.ContainsAny(rest, `{}]\`) || strings.Contains(rest, "(?") {
		return false
	}
	_, err := syntax.Parse(pattern, syntax.ParseOptions{RegexOptions: syntax.ECMAScript | syntax.Unicode})
	refusal, refused := errors.AsType[*syntax.Error](err)
	return !refused || refusal.Code == syntax.ErrCaptureGroupOutOfRange // which it says of a count over 32 bits
}

// isBalanced is false only for the mistakes that no dialect has a meaning for.
func isBalanced(pattern string) bool {
	_, err := resyntax.Parse(pattern, resyntax.Perl)
	refusal, refused := errors.AsType[*resyntax.Error](err)
	return !refused || !slices.Contains([]resyntax.ErrorCode{resyntax.ErrMissingParen, resyntax.ErrUnexpectedParen,
		resyntax.ErrMissingBracket, resyntax.ErrMissingRepeatArgument, resyntax.ErrTrailingBackslash}, refusal.Code)
}

func (s *scanner) inputPatternFault(pattern string) string {
	switch unescaped := strings.ReplaceAll(pattern, `\\`, ""); {
	case pattern == "":
	case strings.Contains(unescaped, `\p{`) || strings.Contains(unescaped, `\P{`):
		return `uses \p{…}`
	case !s.compiles(pattern, anywhere):
		return "is not a regular expression"
	}
	return ""
}
