package setup

import (
	_ "embed" // The instruction is Markdown.
	"errors"
	"strings"
)

//go:embed instruction.md
var instruction string

// Instruction returns the preflight instruction for agents, in Markdown.
func Instruction() string { return instruction }

const (
	instructionName = "lookout-preflight"
	whenToUse       = "Use before adding, installing, recommending or debugging an MCP server, or paying an x402 endpoint, to look up what Lookout has observed there."

	sectionStart = "<!-- " + instructionName + ": start -->"
	sectionEnd   = "<!-- " + instructionName + ": end -->"

	skillHeader = "---\nname: " + instructionName + "\ndescription: " + whenToUse + "\n---\n"
	ruleHeader  = "---\ndescription: " + whenToUse + "\nglobs:\nalwaysApply: false\n---\n"
)

// withInstruction returns the edit that keeps the instruction between two markers in a Markdown
// file, so that what people write around it survives. A new file starts with header.
func withInstruction(header string) func(text string) (string, error) {
	return func(text string) (string, error) {
		section := inLineEndsOf(text, sectionStart+"\n"+instruction+sectionEnd)
		before, rest, started := strings.Cut(text, sectionStart)
		_, after, ended := strings.Cut(rest, sectionEnd)
		switch {
		case started && ended && strings.Count(text, sectionStart) == 1:
			return before + section + after, nil
		case started || strings.Contains(text, sectionEnd):
			return "", errors.New("it must have one line " + sectionStart + " and, below it, one line " + sectionEnd + "; restore or remove them")
		case strings.TrimSpace(text) == "":
			text = header
		}
		return appendBlock(text, section+inLineEndsOf(text, "\n")), nil
	}
}

func inLineEndsOf(file, text string) string {
	if strings.Contains(file, "\r\n") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

// appendBlock leaves one empty line before block.
func appendBlock(text, block string) string {
	newline := inLineEndsOf(text, "\n")
	for text != "" && !strings.HasSuffix(text, newline+newline) {
		text += newline
	}
	return text + block
}
