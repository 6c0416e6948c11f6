package tools

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
)

// MaxMessage is the most bytes of one JSON-RPC message, on any transport. TooLarge refuses a longer one.
const (
	MaxMessage = 256 << 10
	TooLarge   = "The request is larger than 256 KiB."

	notJSON     = "The request is not JSON."
	notAMessage = "The request is not a JSON-RPC message."
)

// Unfit says why a message is refused before it is decoded, or returns "".
func Unfit(message []byte) string {
	parsed, err := canon.Parse(message)
	switch refusal, _ := errors.AsType[*canon.Error](err); {
	case err != nil && refusal.Reason == canon.TooDeep:
		return fmt.Sprintf("The request is nested more than %d deep.", canon.MaxDepth)
	case err != nil && !json.Valid(message):
		return notJSON
	case err != nil:
		return notAMessage
	case parsed.Kind() == canon.Array:
		// A batch would put many calls through the rate limit as one.
		return "JSON-RPC batches are refused. Send one message a request."
	}
	return ""
}
