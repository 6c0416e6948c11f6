package x402

import (
	"crypto/ecdsa"
	"math/big"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/eth/ethconfig"
	"github.com/ethereum/go-ethereum/ethclient/simulated"
	"github.com/ethereum/go-ethereum/node"
	"github.com/ethereum/go-ethereum/rpc"

	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	fakeToken = "0x00000000000000000000000000000000000fa4e0"
	// emitter is a contract that logs Transfer(from, to, value) for the three words that it is called with.
	emitter = "6040356000526020356000357f" + "ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef" + "60206000a300"
)

// simulatedBase is go-ethereum's simulated chain with Base's chain id, served over JSON-RPC on loopback.
type simulatedBase struct {
	*testing.T
	backend *simulated.Backend
	url     *url.URL
	// facilitator sends every transaction, and so must never be counted as a payer.
	facilitator *ecdsa.PrivateKey
	nonce       uint64
}

func startBase(t *testing.T) *simulatedBase {
	key, err := crypto.GenerateKey()
	check(t, err)
	port := testbed.FreePort(t)
	backend := simulated.NewBackend(types.GenesisAlloc{
		crypto.PubkeyToAddress(key.PublicKey): {Balance: new(big.Int).Lsh(big.NewInt(1), 100)},
		common.HexToAddress(testbed.BaseUSDC): {Code: common.FromHex(emitter)},
		common.HexToAddress(fakeToken):        {Code: common.FromHex(emitter)},
	}, func(nodeConfig *node.Config, config *ethconfig.Config) {
		nodeConfig.HTTPHost, nodeConfig.HTTPPort, nodeConfig.HTTPModules = "127.0.0.1", port, []string{"eth"}
		rules := *config.Genesis.Config
		rules.ChainID = big.NewInt(8453)
		config.Genesis.Config = &rules
	})
	t.Cleanup(func() { _ = backend.Close() })
	return &simulatedBase{T: t, backend: backend, facilitator: key, url: &url.URL{Scheme: "http", Host: "127.0.0.1:" + strconv.Itoa(port)}}
}

func (b *simulatedBase) proxy() http.Handler { return httputil.NewSingleHostReverseProxy(b.url) }

// transfer puts a transfer of a token into the next block.
func (b *simulatedBase) transfer(token, from, to string, units int64) {
	tx, err := types.SignNewTx(b.facilitator, types.LatestSignerForChainID(big.NewInt(8453)), &types.DynamicFeeTx{
		ChainID: big.NewInt(8453), Nonce: b.nonce, To: new(common.HexToAddress(token)), Gas: 200_000, GasFeeCap: big.NewInt(1e11), GasTipCap: big.NewInt(1e9),
		Data: slices.Concat(common.HexToHash(from).Bytes(), common.HexToHash(to).Bytes(), common.BigToHash(big.NewInt(units)).Bytes()),
	})
	check(b.T, err)
	check(b.T, b.backend.Client().SendTransaction(b.Context(), tx))
	b.nonce++
}

func (b *simulatedBase) finalized() int64 {
	header, err := b.backend.Client().HeaderByNumber(b.Context(), big.NewInt(rpc.FinalizedBlockNumber.Int64()))
	check(b.T, err)
	return header.Number.Int64()
}

// mine makes a block, and returns its number.
func (b *simulatedBase) mine() int64 {
	header, err := b.backend.Client().HeaderByHash(b.Context(), b.backend.Commit())
	check(b.T, err)
	return header.Number.Int64()
}
