package x402

import (
	"cmp"
	"slices"
)

// ChangeKind says how two sets of terms differ.
type ChangeKind string

const (
	// PayeeChanged means that money can now go to an address that was not named before.
	PayeeChanged ChangeKind = "payee_changed"
	// PriceChanged means that a scheme offered both times asks for another amount.
	PriceChanged ChangeKind = "price_changed"
	// OfferAdded is a way to pay that was not there before, and is neither of the above.
	OfferAdded ChangeKind = "offer_added"
	// OfferRemoved is a way to pay that is gone, and is neither of the above.
	OfferRemoved ChangeKind = "offer_removed"
)

// Change is one difference within a network and asset. Before and After hold payees, amounts, or
// whole offers as "scheme amount to payee".
type Change struct {
	Kind           ChangeKind
	Network, Asset string
	// Scheme is set for a changed price.
	Scheme        string
	Before, After []string
}

// Compare lists how one resource's terms differ, by network and asset. It is empty
// exactly when both hold the same terms; order and repetition do not count.
func Compare(before, after []Terms) []Change {
	all := slices.Concat(before, after)
	slices.SortFunc(all, byCurrency)
	var changes []Change
	for _, currency := range slices.CompactFunc(all, func(a, b Terms) bool { return byCurrency(a, b) == 0 }) {
		in := func(t Terms) bool { return byCurrency(t, currency) == 0 }
		for _, change := range compareOffers(filter(before, in), filter(after, in)) {
			change.Network, change.Asset = currency.Network, currency.Asset
			changes = append(changes, change)
		}
	}
	return changes
}

func byCurrency(a, b Terms) int {
	return cmp.Or(cmp.Compare(a.Network, b.Network), cmp.Compare(a.Asset, b.Asset))
}

func compareOffers(before, after []Terms) []Change {
	var changes []Change
	add := func(kind ChangeKind, scheme string, was, is []string) {
		changes = append(changes, Change{Kind: kind, Scheme: scheme, Before: was, After: is})
	}

	payee := func(t Terms) string { return t.PayTo }
	if was, is := distinct(before, payee), distinct(after, payee); len(was) > 0 && len(without(is, was)) > 0 {
		add(PayeeChanged, "", was, is)
	}
	for _, scheme := range distinct(after, func(t Terms) string { return t.Scheme }) {
		in := func(t Terms) bool { return t.Scheme == scheme }
		amount := func(t Terms) string { return t.Amount }
		if was, is := distinct(filter(before, in), amount), distinct(filter(after, in), amount); len(was) > 0 && !slices.Equal(was, is) {
			add(PriceChanged, scheme, was, is)
		}
	}
	if changes != nil {
		return changes
	}

	offer := func(t Terms) string { return t.Scheme + " " + t.Amount + " to " + t.PayTo }
	was, is := distinct(before, offer), distinct(after, offer)
	if removed := without(was, is); len(removed) > 0 {
		add(OfferRemoved, "", removed, nil)
	}
	if added := without(is, was); len(added) > 0 {
		add(OfferAdded, "", nil, added)
	}
	return changes
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func without(items, unwanted []string) []string {
	return filter(items, func(item string) bool { return !slices.Contains(unwanted, item) })
}

func distinct(terms []Terms, field func(Terms) string) []string {
	values := make([]string, len(terms))
	for i, t := range terms {
		values[i] = field(t)
	}
	slices.Sort(values)
	return slices.Compact(values)
}
