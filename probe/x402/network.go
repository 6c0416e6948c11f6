package x402

import "strings"

// Base is the CAIP-2 id of the one network on which inflow is counted.
const Base = "eip155:8453"

const (
	cloudflare = "cloudflare:402"
	// xrp is XRPL's own asset. Any other there has an issuer.
	xrp = "XRP"
)

// IsXRPL reports whether a network is the XRP Ledger or one of its test networks.
func IsXRPL(network string) bool { return strings.HasPrefix(network, "xrpl:") }

func isEVM(network string) bool { return strings.HasPrefix(network, "eip155:") }

func isCAIP2(network string) bool {
	namespace, reference, _ := strings.Cut(network, ":")
	if namespace == "eip155" && !consistsOf(reference, digits) {
		return false
	}
	// CAIP-2 allows 32 characters; some networks in use send a whole base64 genesis hash.
	return len(namespace) >= 3 && len(namespace) <= 10 && consistsOf(namespace, digits+lowerLetters+"-") &&
		len(reference) <= 64 && consistsOf(reference, alphanumeric+"-_+/=")
}

// networkID turns a version 1 network name into its CAIP-2 id, and leaves all else alone.
func networkID(name string) string {
	for _, known := range networks {
		if known.v1 == name && name != "" {
			return known.id
		}
	}
	return name
}

// NetworkName is what people call a network, or else its id. A name that the host made up cannot pass for a known one.
func NetworkName(network string) string {
	for _, known := range networks {
		if known.id == networkID(network) {
			return known.name
		}
	}
	if isCAIP2(network) {
		return network
	}
	return "the unknown network " + network
}

var networks = [...]struct{ id, v1, name string }{
	{Base, "base", "Base"},
	{"eip155:84532", "base-sepolia", "Base Sepolia"},
	{"eip155:1", "ethereum", "Ethereum"},
	{"eip155:11155111", "sepolia", "Sepolia"},
	{"eip155:137", "polygon", "Polygon"},
	{"eip155:80002", "polygon-amoy", "Polygon Amoy"},
	{"eip155:43114", "avalanche", "Avalanche"},
	{"eip155:43113", "avalanche-fuji", "Avalanche Fuji"},
	{"eip155:2741", "abstract", "Abstract"},
	{"eip155:11124", "abstract-testnet", "Abstract Testnet"},
	{"eip155:4689", "iotex", "IoTeX"},
	{"eip155:1329", "sei", "Sei"},
	{"eip155:1328", "sei-testnet", "Sei Testnet"},
	{"eip155:3338", "peaq", "peaq"},
	{"eip155:1514", "story", "Story"},
	{"eip155:41923", "educhain", "EDU Chain"},
	{"eip155:324705682", "skale-base-sepolia", "SKALE Base Sepolia"},
	{"eip155:4326", "megaeth", "MegaETH"},
	{"eip155:143", "monad", "Monad"},
	{"eip155:10143", "monad-testnet", "Monad Testnet"},
	{"eip155:988", "stable", "Stable"},
	{"eip155:2201", "stable-testnet", "Stable Testnet"},
	{"eip155:42220", "celo", "Celo"},
	{"eip155:14", "flare", "Flare"},
	{"solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp", "solana", "Solana"},
	{"solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1", "solana-devnet", "Solana Devnet"},
	{"eip155:10", "", "OP Mainnet"},
	{"eip155:56", "", "BNB Chain"},
	{"eip155:42161", "", "Arbitrum One"},
	{"xrpl:0", "", "XRPL"},
	{"xrpl:1", "", "XRPL Testnet"},
	{"xrpl:2", "", "XRPL Devnet"},
	{cloudflare, "", "Cloudflare"},
}
