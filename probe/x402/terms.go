package x402

import (
	"math/big"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// Base is the CAIP-2 id of the one network on which inflow is counted.
const Base = "eip155:8453"

// Terms is one valid way to pay for a resource. Every field is a short token
// of plain ASCII, so terms can be printed and signed as they are.
type Terms struct {
	Scheme string `json:"scheme"`
	// Network is a CAIP-2 id, or a version 1 name that has no known id.
	Network string `json:"network"`
	// Asset and PayTo are in lower case on EVM networks, and as sent elsewhere.
	Asset string `json:"asset"`
	PayTo string `json:"pay_to"`
	// Amount is an integer in the asset's atomic units, without leading zeros.
	Amount string `json:"amount"`
}

// InvalidEntry is an entry of accepts that cannot be paid as written. It holds none of the server's text.
type InvalidEntry struct {
	Index    int      `json:"index"`
	Problems []Reason `json:"problems"`
}

const (
	maxTokenLength  = 160
	maxAmountDigits = 78 // a uint256
	zeroAddress     = "0x0000000000000000000000000000000000000000"
)

// readEntry validates one entry of accepts without regard to its neighbours.
func readEntry(entry canon.Value, version int) (terms Terms, problems, notes []Reason) {
	if entry.Kind() != canon.Object {
		return Terms{}, []Reason{entryNotObject}, nil
	}
	require := func(ok bool, problem Reason) {
		if !ok {
			problems = append(problems, problem)
		}
	}

	terms.Scheme = entry.Get("scheme").Text()
	require(isToken(terms.Scheme), schemeInvalid)

	sentNetwork := entry.Get("network").Text()
	terms.Network = networkID(sentNetwork)
	require(isCAIP2(terms.Network) || version == 1 && isToken(terms.Network), networkInvalid)

	var ok bool
	terms.Asset, ok = address(terms.Network, entry.Get("asset").Text())
	require(ok, assetInvalid)
	terms.PayTo, ok = address(terms.Network, entry.Get("payTo").Text())
	require(ok, payeeInvalid)
	require(terms.PayTo != zeroAddress, payeeZero)

	ownField, otherField := "amount", "maxAmountRequired"
	if version == 1 {
		ownField, otherField = otherField, ownField
	}
	amountField := ownField
	if !entry.Get(ownField).Present() && entry.Get(otherField).Present() {
		amountField = otherField
	}
	terms.Amount, ok = atomicAmount(entry.Get(amountField).Text())
	require(ok, amountInvalid)

	timeout, _ := entry.Get("maxTimeoutSeconds").Float()
	require(timeout > 0, timeoutInvalid)
	if version == 1 {
		require(entry.Get("resource").Text() != "", resourceMissing)
		require(entry.Get("description").Kind() == canon.String, descriptionMissing)
	}
	if problems != nil {
		return Terms{}, problems, nil
	}

	if amountField != ownField || version == 2 && sentNetwork != terms.Network {
		notes = append(notes, mixedVersions)
	}
	if !isCAIP2(terms.Network) {
		notes = append(notes, networkUnknown)
	}
	if extra := entry.Get("extra"); terms.Scheme == "exact" && isEVM(terms.Network) &&
		extra.Get("assetTransferMethod").Text() != "permit2" && (extra.Get("name").Text() == "" || extra.Get("version").Text() == "") {
		notes = append(notes, signingDomainMissing)
	}
	return terms, nil, notes
}

func atomicAmount(sent string) (string, bool) {
	if len(sent) > maxAmountDigits || !consistsOf(sent, digits) {
		return "", false
	}
	amount, _ := new(big.Int).SetString(sent, 10)
	return amount.String(), true
}

// address checks an asset or payee by its network's rules, and spells it so that equal addresses compare equal.
func address(network, sent string) (string, bool) {
	switch {
	case isEVM(network):
		lower := strings.ToLower(sent)
		hex, prefixed := strings.CutPrefix(lower, "0x")
		return lower, prefixed && len(hex) == 40 && consistsOf(hex, digits+"abcdef")
	case strings.HasPrefix(network, "solana:"):
		return sent, len(sent) >= 32 && len(sent) <= 44 && consistsOf(sent, base58)
	}
	return sent, isToken(sent)
}

const (
	digits       = "0123456789"
	lowerLetters = "abcdefghijklmnopqrstuvwxyz"
	alphanumeric = digits + lowerLetters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	base58       = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
)

func consistsOf(s, alphabet string) bool { return s != "" && strings.Trim(s, alphabet) == "" }

func isToken(s string) bool { return len(s) <= maxTokenLength && consistsOf(s, alphanumeric+"-_.:") }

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
	for _, known := range v1Networks {
		if known.name == name {
			return known.id
		}
	}
	return name
}

var v1Networks = [...]struct{ name, id string }{
	{"base", Base},
	{"base-sepolia", "eip155:84532"},
	{"ethereum", "eip155:1"},
	{"sepolia", "eip155:11155111"},
	{"polygon", "eip155:137"},
	{"polygon-amoy", "eip155:80002"},
	{"avalanche", "eip155:43114"},
	{"avalanche-fuji", "eip155:43113"},
	{"abstract", "eip155:2741"},
	{"abstract-testnet", "eip155:11124"},
	{"iotex", "eip155:4689"},
	{"sei", "eip155:1329"},
	{"sei-testnet", "eip155:1328"},
	{"peaq", "eip155:3338"},
	{"story", "eip155:1514"},
	{"educhain", "eip155:41923"},
	{"skale-base-sepolia", "eip155:324705682"},
	{"megaeth", "eip155:4326"},
	{"monad", "eip155:143"},
	{"stable", "eip155:988"},
	{"stable-testnet", "eip155:2201"},
	{"celo", "eip155:42220"},
	{"flare", "eip155:14"},
	{"solana", "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp"},
	{"solana-devnet", "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1"},
}
