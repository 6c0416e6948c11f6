package redact

import (
	"slices"
	"strings"
)

// SecretHeader reports whether a header's canonical name says that its value is a credential.
func SecretHeader(name string) bool {
	return isSecretName(name) || name == "Cookie" || strings.HasSuffix(name, "Authorization")
}

// MayHoldSecret reports whether a header's value has anything but ordinary words and dates.
func MayHoldSecret(value string) bool {
	pieces := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t/=:,;\"", r) })
	return slices.ContainsFunc(pieces, func(piece string) bool {
		return len(piece) > 6 && !ordinary(piece) && !isDate(piece)
	})
}
