package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// Refusal is an RPC provider's answer to a call beyond its limits.
type Refusal struct {
	Status, Code int
	Message      string
}

// RangeRefusals returns how providers are reported to refuse too many blocks.
func RangeRefusals() map[string]Refusal {
	return map[string]Refusal{
		"base":      {413, -32614, "eth_getLogs is limited to a 500 range"},
		"drpc":      {400, 35, "ranges over 10000 blocks are not supported on free plan"},
		"alchemy":   {400, -32600, "Under the Free tier plan, you can make eth_getLogs requests with up to a 10 block range"},
		"quicknode": {413, -32614, "eth_getLogs is limited to a 10,000 range"},
		"infura":    {200, -32602, "range 20000 exceeds limit of 10000"},
	}
}

// SizeRefusals returns how providers are reported to refuse too many logs.
func SizeRefusals() map[string]Refusal {
	return map[string]Refusal{
		"alchemy": {200, -32602, "Log response size exceeded"},
		"infura":  {200, -32005, "query returned more than 10000 results"},
		"reth":    {200, -32602, "query exceeds max results 20000, retry with the range 1-2"},
	}
}

// RateRefusals returns how Base's own provider is reported to throttle.
func RateRefusals() map[string]Refusal {
	return map[string]Refusal{
		"quota":       {429, -32011, "request limit reached"},
		"rate":        {429, -32016, "over rate limit"},
		"rate as 200": {200, -32016, "over rate limit"},
	}
}

// Provider puts a provider's limits in front of a node. A zero limit is none.
type Provider struct {
	Node    http.Handler
	Refusal Refusal
	// MaxBlocks and MaxLogs bound one eth_getLogs.
	MaxBlocks int64
	MaxLogs   int
	// Every refuses each nth call, and After all calls of eth_getLogs but the first n.
	Every, After int64
	// Oldest is the first block whose logs are served without an archive plan.
	Oldest int64

	// LogCalls counts the calls of eth_getLogs, and BlocksServed the blocks of those for inflow that were answered.
	LogCalls, BlocksServed atomic.Int64
	calls                  atomic.Int64
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var call chainCall
	_ = json.Unmarshal(body, &call)
	refuse := func(refusal Refusal) {
		w.WriteHeader(refusal.Status)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, call.ID, refusal.Code, quote(refusal.Message))
	}
	if n := p.calls.Add(1); p.Every > 0 && n%p.Every == 0 {
		refuse(p.Refusal)
		return
	}
	if call.Method != "eth_getLogs" {
		p.Node.ServeHTTP(w, r)
		return
	}

	from, to, _, recipients := call.filter()
	r.Header.Del("Accept-Encoding") // so that the logs can be counted
	answer := httptest.NewRecorder()
	p.Node.ServeHTTP(answer, r)
	switch n := p.LogCalls.Add(1); {
	case from < p.Oldest:
		refuse(Refusal{403, -32602, "Archive requests require a personal token"})
	case p.After > 0 && n > p.After,
		p.MaxBlocks > 0 && to-from+1 > p.MaxBlocks,
		p.MaxLogs > 0 && bytes.Count(answer.Body.Bytes(), []byte(`"logIndex"`)) > p.MaxLogs:
		refuse(p.Refusal)
	default:
		if recipients != "null" {
			p.BlocksServed.Add(to - from + 1)
		}
		_, _ = answer.Body.WriteTo(w)
	}
}
