package testbed

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// MadeUpTools returns tools as JSON, each described in so many made-up words that recur as those of prose do.
// Their names depend on their positions alone.
func MadeUpTools(seed uint64, count, words int) []string {
	const letters, vocabulary = "etaoinshrdlucmfwyp", 4000
	random := rand.New(rand.NewPCG(0, 0))
	known := make([]string, vocabulary)
	for i := range known {
		for range 3 + random.IntN(7) {
			known[i] += string(letters[random.IntN(len(letters))])
		}
	}
	pick := rand.NewZipf(rand.New(rand.NewPCG(seed, 1)), 1.1, 3, vocabulary-1)
	say := func(n int) string {
		said := make([]string, n)
		for i := range said {
			said[i] = known[pick.Uint64()]
		}
		return strings.Join(said, " ")
	}
	tools := make([]string, count)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"tool_%d","description":%q,"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":%q}}}}`, i, say(words), say(6))
	}
	return tools
}

// ToolList joins tools as SetTools takes them.
func ToolList(tools []string) string { return "[" + strings.Join(tools, ",") + "]" }
