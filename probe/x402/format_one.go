package x402

// FormatOneTerms reads a valid challenge as a lock of format 1 holds it: by the rules that all networks share.
func FormatOneTerms(a Attempt, bodies map[string][]byte) (accepts []Terms) {
	sent := bodies[a.Body]
	if header := bodies[a.Header]; len(header) > 0 {
		sent, _ = decodeHeader(string(header))
	}
	document, _ := parse(sent) // what does not parse has no entries
	version, _ := document.Get("x402Version").Float()
	for _, entry := range document.Get("accepts").Items() {
		if terms, problems, _ := readEntryBy(entry, int(version), false); problems == nil {
			accepts = append(accepts, terms)
		}
	}
	return accepts
}
