package testbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// The Denim upgrade of Base: blocks took two seconds before it, and take a fifth of one since.
const (
	DenimBlock = 53_556_127
	denimTime  = 1_793_901_601
)

// BlockTime returns the timestamp of a block of Base.
func BlockTime(number int64) int64 {
	if number < DenimBlock {
		return denimTime - 2*(DenimBlock-number)
	}
	return denimTime + (number-DenimBlock)/5
}

// Payment is a USDC transfer on a Chain.
type Payment struct {
	Block    int64
	From, To string
	Units    int64
}

// Chain answers JSON-RPC as a node of Base would, with Base's own block times. It holds
// only payments, so it can be far longer than a simulated chain.
type Chain struct {
	mu        sync.Mutex
	finalized int64
	payments  []Payment
}

// Finalize sets the finalized block and adds payments.
func (c *Chain) Finalize(block int64, payments ...Payment) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.finalized, c.payments = block, append(c.payments, payments...)
}

type chainCall struct {
	ID     json.RawMessage
	Method string
	Params []json.RawMessage
}

type logFilter struct {
	FromBlock, ToBlock string
	Topics             [3]json.RawMessage
}

func (call chainCall) filter() (from, to int64, senders, recipients string) {
	var filter logFilter
	_ = json.Unmarshal(call.Params[0], &filter)
	from, _ = strconv.ParseInt(filter.FromBlock, 0, 64)
	to, _ = strconv.ParseInt(filter.ToBlock, 0, 64)
	return from, to, string(filter.Topics[1]), string(filter.Topics[2])
}

func (c *Chain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call chainCall
	_ = json.NewDecoder(r.Body).Decode(&call)
	c.mu.Lock()
	defer c.mu.Unlock()
	result := `"0x2105"`
	switch call.Method {
	case "eth_getBlockByNumber":
		number, err := strconv.ParseInt(strings.Trim(string(call.Params[0]), `"`), 0, 64)
		if err != nil {
			number = c.finalized
		}
		result = fmt.Sprintf(`{"number":"%#x","timestamp":"%#x"}`, number, BlockTime(number))
	case "eth_getLogs":
		result = c.logs(call.filter())
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, result)
}

func (c *Chain) logs(from, to int64, senders, recipients string) string {
	matches := func(topic, address string) bool { return topic == "null" || strings.Contains(topic, address[2:]) }
	var logs []string
	for i, p := range c.payments {
		if p.Block >= from && p.Block <= to && matches(senders, p.From) && matches(recipients, p.To) {
			logs = append(logs, fmt.Sprintf(`{"address":%q,"data":"0x%064x","blockNumber":"%#x","transactionHash":"0x%064x","logIndex":"0x0",`+
				`"topics":["0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef","0x%064s","0x%064s"]}`,
				BaseUSDC, p.Units, p.Block, i, p.From[2:], p.To[2:]))
		}
	}
	return "[" + strings.Join(logs, ",") + "]"
}
