package report

// ShowName makes a name that a stranger chose fit for this audience, for a view built elsewhere.
func (v *Views) ShowName(name string) string { return v.ref(name) }

// Abridges reports whether views are cut to MaxJSON for this audience.
func (v *Views) Abridges() bool { return v.audience == Agents }

// ShowURL is ShowName for an address.
func (v *Views) ShowURL(address string) string { return v.url(address) }
