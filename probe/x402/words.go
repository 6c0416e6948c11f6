package x402

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// symbol is set for an asset that is known to have six decimals. A challenge's own word for them proves nothing.
func (c Currency) symbol() string {
	switch c.Network + " " + c.Asset {
	case Base + " 0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
		"solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v":
		return "USDC"
	case "eip155:84532 0x036cbd53842c5426634e7929541ec2318f3dcf7e":
		return "test USDC"
	case "xrpl:0 " + xrp:
		return xrp
	}
	return ""
}

func (c Currency) assetName() string {
	if c.Issuer != "" {
		return c.Asset + " issued by " + c.Issuer
	}
	return c.Asset
}

// Price says an amount in words: as a decimal where the asset is known, and else in atomic units.
func (c Currency) Price(amount string) string {
	switch {
	case c.symbol() != "":
		return USDC(amount) + " " + c.symbol()
	case c.Issuer != "":
		return amount + " " + c.assetName()
	}
	return amount + " units of " + c.Asset
}

func (t Terms) offer() string {
	return t.Scheme + " " + t.Currency().Price(t.Amount) + " to " + t.Payee()
}

// USDC writes atomic units as a decimal, exactly.
func USDC(units string) string {
	const decimals = 6
	units = strings.Repeat("0", max(0, decimals+1-len(units))) + units
	whole, fraction := units[:len(units)-decimals], strings.TrimRight(units[len(units)-decimals:], "0")
	return strings.TrimSuffix(whole+"."+fraction, ".")
}

// Summary says what happened, for history and for audits.
func (c Change) Summary() string {
	prices := func(amounts []string) string {
		list := make([]string, len(amounts))
		for i, amount := range amounts {
			list[i] = c.Price(amount)
		}
		return strings.Join(list, " or ")
	}
	if c.Kind == PriceChanged {
		return fmt.Sprintf("the %s price on %s went from %s to %s", c.Scheme, NetworkName(c.Network), prices(c.Before), prices(c.After))
	}
	what := map[ChangeKind]string{PayeeChanged: "names another payee", OfferAdded: "adds a way to pay", OfferRemoved: "drops a way to pay"}
	return fmt.Sprintf("%s on %s for %s", what[c.Kind], NetworkName(c.Network), cmp.Or(c.symbol(), "the asset "+c.assetName()))
}

// Remarks says in sentences what else a challenge showed: its notes, and then its invalid entries.
func Remarks(result Result) (remarks []string) {
	for _, note := range result.Notes {
		remarks = append(remarks, note.Message())
	}
	for _, entry := range result.Invalid {
		sentences := []string{"accepts[" + strconv.Itoa(entry.Index) + "] is not valid:"}
		for _, problem := range entry.Problems {
			sentences = append(sentences, problem.Message())
		}
		remarks = append(remarks, strings.Join(sentences, " "))
	}
	return remarks
}
