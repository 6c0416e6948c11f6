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
	// OfferAdded is a way to pay that was not there before, other than one whose payee or price was replaced.
	OfferAdded ChangeKind = "offer_added"
	// OfferRemoved is a way to pay that is gone, with the same exception.
	OfferRemoved ChangeKind = "offer_removed"
)

// Currency is an asset on a network. Terms are compared within one.
type Currency struct{ Network, Asset, Issuer string }

// Currency is what the terms are paid in.
func (t Terms) Currency() Currency { return Currency{t.Network, t.Asset, t.Issuer} }

// Change is one difference within a currency. Before and After hold payees, amounts, or whole offers in words.
type Change struct {
	Kind ChangeKind
	Currency
	// Scheme is set for a changed price.
	Scheme        string
	Before, After []string
}

// Compare lists how one resource's terms differ, by currency. It is empty
// exactly when both hold the same terms; order and repetition do not count.
func Compare(before, after []Terms) []Change {
	before = respelt(before)
	var changes []Change
	for _, currency := range currencies(slices.Concat(before, after)) {
		in := func(t Terms) bool { return t.Currency() == currency }
		for _, change := range compareOffers(filter(before, in), filter(after, in)) {
			change.Currency = currency
			changes = append(changes, change)
		}
	}
	return changes
}

// NewPayees gives a PayeeChanged for each currency that was not offered before, and pays someone who is not known.
// Its Before holds the payees that are no longer named at all.
func NewPayees(before, after []Terms, known func(Terms) bool) (changes []Change) {
	offered := currencies(respelt(before))
	gone := without(distinct(before, Terms.Payee), distinct(after, Terms.Payee))
	for _, currency := range currencies(after) {
		in := filter(after, func(t Terms) bool { return t.Currency() == currency })
		if !slices.Contains(offered, currency) && slices.ContainsFunc(in, func(t Terms) bool { return t.NamesPayee() && !known(t) }) {
			changes = append(changes, Change{Kind: PayeeChanged, Currency: currency, Before: gone, After: distinct(in, Terms.Payee)})
		}
	}
	return changes
}

// Respelt gives stored terms as they are spelt now, since their network may have been unknown then.
func (t Terms) Respelt() Terms {
	if id := networkID(t.Network); id != t.Network {
		t.Network = id
		t.Asset, _ = address(id, t.Asset)
		t.PayTo, _ = address(id, t.PayTo)
	}
	return t
}

func respelt(stored []Terms) []Terms {
	terms := make([]Terms, len(stored))
	for i, t := range stored {
		terms[i] = t.Respelt()
	}
	return terms
}

func currencies(terms []Terms) (all []Currency) {
	for _, t := range terms {
		all = append(all, t.Currency())
	}
	slices.SortFunc(all, func(a, b Currency) int {
		return cmp.Or(cmp.Compare(a.Network, b.Network), cmp.Compare(a.Asset, b.Asset), cmp.Compare(a.Issuer, b.Issuer))
	})
	return slices.Compact(all)
}

func compareOffers(before, after []Terms) []Change {
	var changes []Change
	add := func(kind ChangeKind, scheme string, was, is []string) {
		changes = append(changes, Change{Kind: kind, Scheme: scheme, Before: was, After: is})
	}

	paid := distinct(before, Terms.Payee)
	if is := distinct(after, Terms.Payee); len(paid) > 0 && len(without(is, paid)) > 0 {
		add(PayeeChanged, "", paid, is)
	}
	for _, scheme := range distinct(after, func(t Terms) string { return t.Scheme }) {
		in := func(t Terms) bool { return t.Scheme == scheme }
		amount := func(t Terms) string { return t.Amount }
		if was, is := distinct(filter(before, in), amount), distinct(filter(after, in), amount); len(was) > 0 && !slices.Equal(was, is) {
			add(PriceChanged, scheme, was, is)
		}
	}

	// An offer is told by its scheme and payee, unless no change above accounts for another amount.
	same := func(a, b Terms) bool {
		return a.Scheme == b.Scheme && a.Payee() == b.Payee() && (changes != nil || a == b)
	}
	gone, come := unmatched(before, after, same), unmatched(after, before, same)
	replaces := func(is, was Terms) bool { return is.Scheme == was.Scheme && !slices.Contains(paid, is.Payee()) }
	if removed := unmatched(gone, come, func(was, is Terms) bool { return replaces(is, was) }); len(removed) > 0 {
		add(OfferRemoved, "", distinct(removed, Terms.offer), nil)
	}
	if added := unmatched(come, gone, replaces); len(added) > 0 {
		add(OfferAdded, "", nil, distinct(added, Terms.offer))
	}
	return changes
}

func unmatched(these, others []Terms, match func(this, other Terms) bool) []Terms {
	return filter(these, func(this Terms) bool {
		return !slices.ContainsFunc(others, func(other Terms) bool { return match(this, other) })
	})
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
