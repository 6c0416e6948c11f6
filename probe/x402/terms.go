package x402

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// Terms is one valid way to pay for a resource. Every field is a short token
// of plain ASCII, so terms can be printed and signed as they are.
type Terms struct {
	Scheme string `json:"scheme"`
	// Network is a CAIP-2 id, or a version 1 name that has no known id.
	Network string `json:"network"`
	// Asset and PayTo are in lower case on EVM networks, and as sent elsewhere.
	Asset string `json:"asset"`
	PayTo string `json:"pay_to"`
	// Amount is an integer in the asset's atomic units, or a decimal for an asset with an Issuer. It has no needless zeros.
	Amount string `json:"amount"`
	// On XRPL the Issuer is part of the asset, and the Tag part of the payee.
	Issuer string `json:"issuer,omitempty"`
	Tag    string `json:"destination_tag,omitempty"`
}

// Payee is whom the terms pay.
func (t Terms) Payee() string {
	if t.Tag != "" {
		return t.PayTo + " tag " + t.Tag
	}
	return t.PayTo
}

// NamesPayee is false where payTo is a constant, because the network itself settles with the host's owner.
func (t Terms) NamesPayee() bool { return t.Network != cloudflare || t.PayTo != "merchant" }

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
	return readEntryBy(entry, version, true)
}

// readEntryBy leaves out XRPL's and Cloudflare's own rules unless ownRules is set.
func readEntryBy(entry canon.Value, version int, ownRules bool) (terms Terms, problems, notes []Reason) {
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
	if ownRules && IsXRPL(terms.Network) {
		extra := entry.Get("extra")
		if terms.Asset != xrp {
			terms.Amount, ok = decimalAmount(entry.Get(amountField).Text())
			terms.Issuer = extra.Get("issuer").Text()
			require(isToken(terms.Issuer), issuerInvalid)
		}
		var sound bool
		terms.Tag, sound = destinationTag(extra.Get("destinationTag"))
		require(sound, tagInvalid)
	}
	require(ok, amountInvalid)

	seconds, _ := entry.Get("maxTimeoutSeconds").Float()
	untimed := ownRules && mayBeUntimed(terms, entry.Get("maxTimeoutSeconds"))
	require(seconds > 0 || untimed, timeoutInvalid)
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
	if untimed {
		notes = append(notes, timeoutMissing)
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

// mayBeUntimed reports a timeout that is absent or zero, in the one scheme that allows it.
func mayBeUntimed(terms Terms, timeout canon.Value) bool {
	seconds, isNumber := timeout.Float()
	return terms.Network == cloudflare && terms.Scheme == "batch-settlement" && (!timeout.Present() || isNumber && seconds == 0)
}

func atomicAmount(sent string) (string, bool) {
	if len(sent) > maxAmountDigits || !consistsOf(sent, digits) {
		return "", false
	}
	amount, _ := new(big.Int).SetString(sent, 10)
	return amount.String(), true
}

// decimalAmount reads the value of an XRPL issued currency, which may have an exponent.
func decimalAmount(sent string) (string, bool) {
	const leastExponent, mostExponent = -96, 80
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(sent), "e")
	power, err := strconv.Atoi(exponent)
	if len(sent) > maxAmountDigits || !consistsOf(mantissa, digits+".") || scaled && (err != nil || power < leastExponent || power > mostExponent) {
		return "", false
	}
	amount, ok := new(big.Rat).SetString(sent)
	if !ok {
		return "", false
	}
	places, _ := amount.FloatPrec()
	return amount.FloatString(places), true
}

func destinationTag(sent canon.Value) (string, bool) {
	if !sent.Present() {
		return "", true
	}
	tag, ok := sent.Float()
	return strconv.FormatFloat(math.Abs(tag), 'f', 0, 64), ok && tag >= 0 && tag <= math.MaxUint32 && tag == math.Trunc(tag)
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
