package x402

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	fakeToken = "0x00000000000000000000000000000000000fa4e0"
	// facilitator is geth's development account. It sends every transaction, and so must never be counted as a payer.
	facilitator = "0x71562b71999873db5b286df957af199ec94617f7"
	// emitter is a contract that logs Transfer(from, to, value) for each three words that it is called with.
	emitter = "0x60005b" + "8060400135600052" + "8060200135" + "8135" +
		"7fddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef" + "60206000a3" + "606001" + "803611600257"
)

// localBase is go-ethereum's development chain with Base's chain id. It makes a block for each transaction.
type localBase struct {
	*testing.T
	url *url.URL
	// pending holds the next call of each token.
	pending map[string]string
}

// startBase needs a test that is isolated.
func startBase(t *testing.T) *localBase {
	program, home := filepath.Join(testbed.Root(), "bin", "geth"), t.TempDir()
	if _, err := os.Stat(program); err != nil {
		testbed.Missing(t, "bin/geth, which make test-all installs")
	}
	geth := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env, cmd.Dir = []string{"HOME=" + home}, home
		return cmd
	}
	var genesis map[string]any
	check(t, json.Unmarshal(testbed.Must(geth("--dev", "dumpgenesis").Output()), &genesis))
	genesis["config"].(map[string]any)["chainId"] = 8453
	accounts := genesis["alloc"].(map[string]any)
	accounts[facilitator] = map[string]string{"balance": "0x1000000000000000000000"}
	for _, token := range []string{testbed.BaseUSDC, fakeToken} {
		accounts[token] = map[string]string{"code": emitter, "balance": "0x0"}
	}
	check(t, os.WriteFile(filepath.Join(home, "genesis.json"), testbed.Must(json.Marshal(genesis)), 0o600))
	if out, err := geth("--datadir", "data", "init", "genesis.json").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	port := strconv.Itoa(testbed.FreePort(t))
	b := &localBase{T: t, url: &url.URL{Scheme: "http", Host: "127.0.0.1:" + port}, pending: map[string]string{}}
	harness.Start(t, geth("--dev", "--datadir", "data", "--ipcdisable", "--http", "--http.port", port, "--http.api", "eth")).AwaitOK(b.url.String())
	return b
}

func call[Result any](b *localBase, method string, params ...any) Result {
	request := testbed.Must(json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
	response, err := http.Post(b.url.String(), "application/json", bytes.NewReader(request))
	check(b.T, err)
	defer response.Body.Close()
	var reply struct {
		Result Result
		Error  json.RawMessage
	}
	if check(b.T, json.NewDecoder(response.Body).Decode(&reply)); reply.Error != nil {
		b.Fatalf("%s: %s", method, reply.Error)
	}
	return reply.Result
}

func (b *localBase) proxy() http.Handler { return httputil.NewSingleHostReverseProxy(b.url) }

// transfer adds to the token's next transaction.
func (b *localBase) transfer(token, from, to string, units int64) {
	b.pending[token] += fmt.Sprintf("%064s%064s%064x", from[2:], to[2:], units)
}

func number(hex string) int64 { return testbed.Must(strconv.ParseInt(hex, 0, 64)) }

func (b *localBase) finalized() int64 {
	return number(call[struct{ Number string }](b, "eth_getBlockByNumber", "finalized", false).Number)
}

// mine makes a block for each token with transfers, or else one with none, and returns the last one's number. That is USDC's.
func (b *localBase) mine() int64 {
	if len(b.pending) == 0 {
		b.pending[facilitator] = ""
	}
	var mined struct{ BlockNumber string }
	for _, to := range slices.Sorted(maps.Keys(b.pending)) {
		hash := call[string](b, "eth_sendTransaction", map[string]string{"from": facilitator, "to": to, "input": "0x" + b.pending[to], "gas": "0x100000"})
		testbed.Eventually(b.T, "the block is made", func() bool {
			mined = call[struct{ BlockNumber string }](b, "eth_getTransactionByHash", hash)
			return mined.BlockNumber != ""
		})
	}
	clear(b.pending)
	return number(mined.BlockNumber)
}
