package x402

import (
	"cmp"
	"fmt"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// Reason is the stable key of a reason, a problem or a note. A request that failed has its [observation.Failure] as its reason.
type Reason string

// MarshalJSON writes the empty reason as null.
func (r Reason) MarshalJSON() ([]byte, error) { return check.Reason(r).MarshalJSON() }

// Why there is no challenge to read.
const (
	noPaymentAsked  Reason = "no_payment_asked"
	notFound        Reason = "not_found"
	accessDenied    Reason = "access_denied"
	requestRejected Reason = "request_rejected"
	serverError     Reason = "server_error"
	otherStatus     Reason = "other_status"
	throttled       Reason = "throttled"
	inputRequired   Reason = "input_required"
	requestGuessed  Reason = "request_guessed"
	beyondLimits    Reason = "beyond_limits"
)

// Why a challenge is not valid.
const (
	noChallenge      Reason = "no_challenge"
	headerUnreadable Reason = "header_unreadable"
	versionMissing   Reason = "version_missing"
	versionUnknown   Reason = "version_unknown"
	noEntries        Reason = "no_entries"
	acceptsNotArray  Reason = "accepts_not_array"
	signInOnly       Reason = "sign_in_only"
	noValidEntry     Reason = "no_valid_entry"
	resourceMissing  Reason = "resource_missing"
)

// Why an entry is not valid.
const (
	entryNotObject     Reason = "entry_not_object"
	schemeInvalid      Reason = "scheme_invalid"
	networkInvalid     Reason = "network_invalid"
	assetInvalid       Reason = "asset_invalid"
	payeeInvalid       Reason = "payee_invalid"
	payeeZero          Reason = "payee_zero"
	amountInvalid      Reason = "amount_invalid"
	issuerInvalid      Reason = "issuer_invalid"
	tagInvalid         Reason = "tag_invalid"
	timeoutInvalid     Reason = "timeout_invalid"
	descriptionMissing Reason = "description_missing"
)

// Notes, which do not make a challenge invalid.
const (
	v2InBody             Reason = "v2_in_body"
	headerEncoding       Reason = "header_encoding"
	bodyDisagrees        Reason = "body_disagrees"
	termsFromBody        Reason = "terms_from_body"
	timeoutMissing       Reason = "timeout_missing"
	mixedVersions        Reason = "mixed_versions"
	networkUnknown       Reason = "network_unknown"
	signingDomainMissing Reason = "signing_domain_missing"
)

// Message says in a sentence what the reason stands for. It is empty for no reason.
func (r Reason) Message() string {
	switch budget := suite.Defined().X402Budget; r {
	case "":
		return ""
	case beyondLimits:
		return fmt.Sprintf("The challenge has more than Lookout reads (%d entries, %d JSON values, %d levels of nesting).", budget.Entries, budget.Values, canon.MaxDepth)
	case Reason(observation.TooLarge):
		return fmt.Sprintf("The answer is larger than Lookout reads (%d KiB of headers, %d KiB of body).", budget.HeaderBytes>>10, budget.ChallengeBytes>>10)
	case Reason(observation.Timeout):
		return fmt.Sprintf("No complete answer came in the time that Lookout allows (%d s).", budget.Request)
	case Reason(observation.TooManyRedirects):
		return fmt.Sprintf("The resource redirects more often than Lookout follows (%d times).", budget.Redirects)
	}
	return cmp.Or(messages[r], "The request failed.")
}

var messages = map[Reason]string{
	noPaymentAsked:                         "The resource answered without asking for payment. It may be free, or on a free trial.",
	notFound:                               "Nothing is served at this address with this method. The official middleware answers a wrong method with 404.",
	accessDenied:                           "The resource refused the request before naming any terms.",
	requestRejected:                        "The resource rejected the request before naming any terms. It may validate input first.",
	serverError:                            "The server reported an error.",
	otherStatus:                            "The answer was not a 402.",
	throttled:                              "The host asked us to slow down, so the cycle ended.",
	inputRequired:                          "The resource validates input before it names terms, and Lookout posts only {}. This does not count against the host.",
	requestGuessed:                         "No method was declared, or an example was missing or out of date, so the request may have been wrong. This does not count against the host.",
	noChallenge:                            "The 402 carried no x402 terms, in its PAYMENT-REQUIRED header or in its body.",
	headerUnreadable:                       "The PAYMENT-REQUIRED header is not base64 of a JSON object.",
	versionMissing:                         "x402Version is missing or is not a number.",
	versionUnknown:                         "x402Version is neither 1 nor 2.",
	noEntries:                              "accepts is missing or empty.",
	acceptsNotArray:                        "accepts is not an array. Put each way to pay in one, even if there is only one.",
	signInOnly:                             "The 402 asks for a wallet sign-in and offers no way to pay.",
	noValidEntry:                           "No entry of accepts is valid.",
	resourceMissing:                        "The resource's URL is missing: resource.url in version 2, each entry's resource in version 1.",
	entryNotObject:                         "The entry is not an object.",
	schemeInvalid:                          "scheme is missing or is not a plain name.",
	networkInvalid:                         "network is missing, or is neither a CAIP-2 id nor a version 1 name.",
	assetInvalid:                           "asset is not a token's address on that network.",
	payeeInvalid:                           "payTo is not an address on that network.",
	payeeZero:                              "payTo is the zero address.",
	amountInvalid:                          "The amount is not a string of digits in the asset's atomic units or, for an issued currency on XRPL, a decimal.",
	issuerInvalid:                          "extra.issuer is missing or is not an address; an issued currency on XRPL requires it.",
	tagInvalid:                             "extra.destinationTag is not a whole number of 32 bits.",
	timeoutInvalid:                         "maxTimeoutSeconds is missing or is not a positive number.",
	descriptionMissing:                     "description is missing; version 1 requires it, though it may be empty.",
	v2InBody:                               "The version 2 challenge is only in the body. The official client looks for it in the PAYMENT-REQUIRED header.",
	headerEncoding:                         "The PAYMENT-REQUIRED header is not in standard base64, which the official client expects.",
	bodyDisagrees:                          "The body names another payee or price than the header. The header's terms are shown.",
	termsFromBody:                          "The fault is in the PAYMENT-REQUIRED header. The terms shown are those of the version 1 body, which only a version 1 client reads.",
	timeoutMissing:                         "An entry gives no maxTimeoutSeconds. Its scheme allows that, but @x402/core requires one.",
	mixedVersions:                          "An entry uses the other version's amount field or network name.",
	networkUnknown:                         "An entry names a network whose CAIP-2 id Lookout does not know.",
	signingDomainMissing:                   "An exact entry on an EVM network lacks extra.name or extra.version, which a client needs to sign.",
	Reason(observation.AddressRefused):     "The address is not one that Lookout may contact, so nothing was sent.",
	Reason(observation.LocalFault):         "Lookout's own machine could not connect. This does not count against the host.",
	Reason(observation.DNSFailed):          "The host's name did not resolve.",
	Reason(observation.ConnectionFailed):   "No connection could be made.",
	Reason(observation.TLSFailed):          "The TLS handshake failed, or the certificate did not verify.",
	Reason(observation.ConnectionLost):     "The connection ended before the answer did.",
	Reason(observation.UnreadableEncoding): "The answer is in an encoding that Lookout did not ask for.",
	Reason(observation.NotHTTP):            "The answer was not HTTP.",
	Reason(observation.RedirectUnfollowed): "The resource redirects off its origin, where Lookout does not follow.",
}
