package x402

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
)

// challenge is what a 402 response asks for.
type challenge struct {
	version int
	accepts []Terms
	invalid []InvalidEntry
	notes   []Reason
	problem Reason // empty when the challenge is valid
}

// readChallenge reads the PAYMENT-REQUIRED header first, as the official client does, and else the body.
func readChallenge(header, body []byte) challenge {
	inBody, bodyErr := parse(body)
	bodyHasOne := inBody.Get("x402Version").Present() || inBody.Get("accepts").Present()
	if len(header) == 0 {
		if errors.Is(bodyErr, errOverLimit) {
			return challenge{problem: beyondLimits}
		}
		if !bodyHasOne {
			return challenge{problem: noChallenge}
		}
		c := readDocument(inBody)
		if c.version == 2 {
			c.note(v2InBody)
		}
		return c
	}

	decoded, standard := decodeHeader(string(header))
	inHeader, err := parse(decoded)
	if errors.Is(err, errOverLimit) {
		return challenge{problem: beyondLimits}
	}
	c := challenge{problem: headerUnreadable}
	if inHeader.Kind() == canon.Object {
		if c = readDocument(inHeader); !standard {
			c.note(headerEncoding)
		}
	}
	switch other := readDocument(inBody); {
	case len(c.accepts) == 0 && c.problem != beyondLimits && other.version == 1 && other.problem == "":
		c.accepts = other.accepts
		c.note(termsFromBody)
	case contradicts(c.accepts, other.accepts):
		c.note(bodyDisagrees)
	}
	return c
}

// contradicts reports a payee or price that depends on where a client looks.
func contradicts(a, b []Terms) bool {
	return slices.ContainsFunc(Compare(a, b), func(c Change) bool { return c.Kind == PayeeChanged || c.Kind == PriceChanged })
}

func decodeHeader(value string) (document []byte, standard bool) {
	unpadded := strings.TrimRight(strings.TrimSpace(value), "=")
	if data, err := base64.RawStdEncoding.DecodeString(unpadded); err == nil {
		return data, true
	}
	if data, err := base64.RawURLEncoding.DecodeString(unpadded); err == nil {
		return data, false
	}
	return []byte(value), false
}

func readDocument(document canon.Value) challenge {
	version, ok := document.Get("x402Version").Float()
	switch {
	case !ok:
		return challenge{problem: versionMissing}
	case version != 1 && version != 2:
		return challenge{problem: versionUnknown}
	}
	c := challenge{version: int(version)}

	entries := document.Get("accepts").Items()
	if len(entries) > suite.Defined().X402Budget.Entries {
		c.problem = beyondLimits
		return c
	}
	for i, entry := range entries {
		terms, problems, notes := readEntry(entry, c.version)
		if problems != nil {
			c.invalid = append(c.invalid, InvalidEntry{Index: i, Problems: problems})
			continue
		}
		c.accepts = append(c.accepts, terms)
		c.note(notes...)
	}

	switch accepts := document.Get("accepts"); {
	case accepts.Present() && accepts.Kind() != canon.Array:
		c.problem = acceptsNotArray
	case len(entries) == 0 && document.Get("extensions").Get("sign-in-with-x").Present():
		c.problem = signInOnly
	case len(entries) == 0:
		c.problem = noEntries
	case len(c.accepts) == 0:
		c.problem = noValidEntry
	case c.version == 2 && document.Get("resource").Get("url").Text() == "":
		c.problem = resourceMissing
	}
	return c
}

func (c *challenge) note(notes ...Reason) {
	for _, note := range notes {
		if !slices.Contains(c.notes, note) {
			c.notes = append(c.notes, note)
		}
	}
}

var errOverLimit = errors.New("the JSON has more values or nesting than the budget allows")

func parse(data []byte) (canon.Value, error) {
	if canon.CountValues(data) > suite.Defined().X402Budget.Values {
		return canon.Value{}, errOverLimit
	}
	document, err := canon.Parse(bytes.TrimPrefix(data, []byte("\ufeff")))
	if refusal, ok := errors.AsType[*canon.Error](err); ok && refusal.Reason.OurLimit() {
		err = errOverLimit
	}
	return document, err
}
