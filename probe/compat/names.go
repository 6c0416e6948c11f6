package compat

import (
	"strings"
	"unicode/utf16"
)

// nameIndex has the path of the first tool that a client knows by each name.
type nameIndex map[clientName]string

type clientName struct {
	client set
	name   string
}

// name judges the name of the tool at hand. The clients that have dropped the tool never see it clash.
func (s *scanner) name(names nameIndex, path string, dropped set) {
	// Clients put their user's name for the server first. These are the bounds for one of a single letter.
	const claudeMost, geminiMost = 128 - len("mcp__s__"), 63 - len("mcp_s_")
	plain, forGemini := replaceOdd(s.tool, "_-"), replaceOdd(s.tool, "_-.:")
	if len(forGemini) > geminiMost {
		forGemini = forGemini[:30-len("mcp_s_")] + "..." + forGemini[len(forGemini)-30:]
	}
	s.add(emptyName, gemini.when(s.tool == ""), at(path+".name"), "is empty")
	s.add(longName, claude.when(len(plain) > claudeMost), at(path+".name"), "has over 120 characters")
	dropped |= claude.when(len(plain) > claudeMost) | gemini.when(s.tool == "")

	var who set
	var first string
	for _, known := range [...]clientName{{codex, s.tool}, {claude, plain}, {openCode, plain}, {gemini, forGemini}} {
		switch earlier, taken := names[known]; {
		case dropped&known.client != 0:
		case taken:
			who, first = who|known.client, earlier
		default:
			names[known] = path
		}
	}
	if who != 0 {
		s.add(duplicateName, who, at(path+".name"), "is, to some clients, the name of "+first)
	}
}

// replaceOdd writes '_' for each UTF-16 unit that is not an ASCII letter, a digit or such punctuation.
func replaceOdd(name, punctuation string) string {
	var b strings.Builder
	for _, r := range name {
		if isPlain(r, punctuation) {
			b.WriteRune(r)
		} else {
			b.WriteString("__"[:utf16.RuneLen(r)])
		}
	}
	return b.String()
}

func isPlain(r rune, punctuation string) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(punctuation, r)
}

func isToken(text, punctuation string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isPlain(r, punctuation) })
}

func isParameterName(name string) bool { return len(name) <= 64 && isToken(name, "_.-") }
