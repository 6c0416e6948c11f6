package tools

import (
	"bytes"
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
)

// MaxMessage is the most bytes of one JSON-RPC message, on any transport. TooLarge refuses a longer one.
const (
	MaxMessage = 256 << 10
	TooLarge   = "The request is larger than 256 KiB."
)

// Unfit says why a message is refused before it is decoded, or returns "".
func Unfit(message []byte) string {
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(message), []byte("[")):
		// A batch would put many calls through the rate limit as one.
		return "JSON-RPC batches are refused. Send one message a request."
	case depthOf(message) > canon.MaxDepth:
		return fmt.Sprintf("The request is nested more than %d deep.", canon.MaxDepth)
	}
	return ""
}

func depthOf(message []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(message); i++ {
		switch b := message[i]; {
		case quoted && b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '[' || b == '{':
			depth++
			deepest = max(deepest, depth)
		case b == ']' || b == '}':
			depth--
		}
	}
	return deepest
}
