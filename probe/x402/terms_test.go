package x402

import (
	"slices"
	"strings"
	"testing"
)

const (
	entryXRPL       = `{"scheme":"exact","network":"xrpl:0","asset":"USD","payTo":"rPayee","amount":"10.5","maxTimeoutSeconds":600,"extra":{"issuer":"rIssuer","destinationTag":7}}`
	entryCloudflare = `{"scheme":"batch-settlement","network":"cloudflare:402","amount":"1","asset":"USD","payTo":"merchant","extra":{"version":"1.0.0"}}`
)

func TestEachNetworksOwnRules(t *testing.T) {
	const issued = "exact 10.5 USD issued by rIssuer to rPayee tag 7 on XRPL"
	for entry, want := range map[string]string{
		entryXRPL:                                                          issued,
		edit(entryXRPL, "10.5", "010.50"):                                  issued,
		edit(entryXRPL, "10.5", "105E-1"):                                  issued,
		edit(entryXRPL, "10.5", "1e999999"):                                "amount_invalid",
		edit(entryXRPL, "10.5", "1.0.5"):                                   "amount_invalid",
		edit(entryXRPL, "10.5", "-1"):                                      "amount_invalid",
		edit(entryXRPL, "10.5", "1/2"):                                     "amount_invalid",
		edit(entryXRPL, "USD", "XRP"):                                      "amount_invalid",
		edit(entryXRPL, "USD", "XRP", "10.5", "100000", ":7", ":0"):        "exact 0.1 XRP to rPayee tag 0 on XRPL",
		edit(entryXRPL, `"issuer"`, `"other"`):                             "issuer_invalid",
		edit(entryXRPL, ":7", ":4294967296"):                               "tag_invalid",
		edit(entryXRPL, ":7", `:"seven"`):                                  "tag_invalid",
		entryCloudflare:                                                    "batch-settlement 1 units of USD to merchant on Cloudflare timeout_missing",
		edit(entryCloudflare, `"extra"`, `"maxTimeoutSeconds":0,"extra"`):  "batch-settlement 1 units of USD to merchant on Cloudflare timeout_missing",
		edit(entryCloudflare, `"extra"`, `"maxTimeoutSeconds":-1,"extra"`): "timeout_invalid",
		edit(entryCloudflare, "batch-settlement", "exact"):                 "timeout_invalid",
	} {
		result := answer(402, b64(v2(entry)), "")
		var got []string
		for _, terms := range result.Accepts {
			got = append(got, terms.offer(), "on", NetworkName(terms.Network))
		}
		for _, invalid := range result.Invalid {
			result.Notes = append(result.Notes, invalid.Problems...)
		}
		for _, note := range result.Notes {
			got = append(got, string(note))
		}
		if strings.Join(got, " ") != want || result.Valid() != strings.Contains(want, " ") {
			t.Errorf("%s: got %q, want %s", entry, got, want)
		}
	}
}

func TestXRPLsIssuerAndTagAreCompared(t *testing.T) {
	before := answer(402, b64(v2(entryXRPL)), "").Accepts
	for entry, want := range map[string][]ChangeKind{
		edit(entryXRPL, "10.5", "10.50"):     nil,
		edit(entryXRPL, ":7", ":8"):          {PayeeChanged},
		edit(entryXRPL, "rIssuer", "rOther"): {OfferRemoved, OfferAdded},
	} {
		var got []ChangeKind
		for _, change := range Compare(before, answer(402, b64(v2(entry)), "").Accepts) {
			got = append(got, change.Kind)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %v, want %v", entry, got, want)
		}
	}
}

func TestNetworksAreNamed(t *testing.T) {
	monad := answer(402, "", v1(`"base"`, `"monad-testnet"`))
	if monad.Accepts[0].Network != "eip155:10143" || monad.Notes != nil {
		t.Errorf("%+v", monad)
	}
	locked := Terms{Scheme: "exact", Network: "monad-testnet", Asset: "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", PayTo: payee, Amount: "10000"}
	if changes := Compare([]Terms{locked}, monad.Accepts); changes != nil {
		t.Errorf("terms that were stored before the name was known: %v", changes)
	}
	for network, want := range map[string]string{Base: "Base", "eip155:999999": "eip155:999999", "Base": "the unknown network Base"} {
		if got := NetworkName(network); got != want {
			t.Errorf("%s is %s", network, got)
		}
	}
}
