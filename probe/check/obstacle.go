package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// gate reports a reply that turned the probe away on purpose.
func (e *evidence) gate(x exchange) (Result, bool) {
	switch {
	case x.Throttled():
		return unverified(rateLimited, fmt.Sprintf("The server asked the probe to back off (HTTP %d), which ended the run.", x.Status)), true
	case x.Challenged() && e.seen.Credentials:
		return unverified(authRequired, fmt.Sprintf("The server did not accept the credentials that were sent (HTTP %d). Check them, and that the URL is the final one: they go to its origin only.", x.Status)), true
	case x.Challenged():
		return unverified(authRequired, fmt.Sprintf("The server asks for credentials (HTTP %d), and the probe sent none.", x.Status)), true
	case x.Status == 403 && e.seen.Credentials && !x.Has(observation.BotChallenge):
		return unverified(accessBlocked, "The probe was turned away (HTTP 403). The credentials that were sent may be wrong or lack a permission, or a firewall is in the way."), true
	case x.Status == 402:
		return unverified(paymentRequired, "The server asks for payment (HTTP 402), and the probe never pays."), true
	case x.Has(observation.BotChallenge) && !x.succeeded(), slices.Contains([]int{403, 407, 418, 423, 451}, x.Status),
		isVendorRefusal(x.Status) && x.Match == wire.NoMatch, x.Status == 406 && x.Content == observation.HTML:
		return unverified(accessBlocked, fmt.Sprintf("The probe was turned away (HTTP %d), perhaps by a firewall. Other clients may get through; to be seen, allow the Lookout-Probe user agent.", x.Status)), true
	}
	return Result{}, false
}

// isVendorRefusal reports a 4xx that HTTP does not define. Proxies and firewalls coin them, as nginx's
// 444 and 496 or a load balancer's 460.
func isVendorRefusal(status int) bool {
	return status == 419 || status == 420 || status == 430 || status > 431 && status < 500
}

// faltered reports a status that tells of a fault, and not of what the server makes of the request.
func (x exchange) faltered() bool {
	return x.Status >= 500 || x.Status == 408 || x.Status == 421 || x.Status == 425
}

// obstacle reports whatever kept an exchange from showing how the server
// answers. All of it is UNVERIFIED: none of it is a defect that was tested.
func (e *evidence) obstacle(x exchange) (Result, bool) {
	if result, found := e.gate(x); found {
		return result, true
	}
	switch {
	case x.faltered() && x.Failure != observation.SessionLost:
		return unverified(serverError, fmt.Sprintf("The server or its gateway answered %s with HTTP %d. Its logs should say why.", stepName(x.Step), x.Status)), true
	case x.Failure != "":
		return e.failure(x), true
	case x.Status >= 300 && x.Status < 400:
		return unverified(Reason(observation.RedirectUnfollowed), fmt.Sprintf("The server answered HTTP %d with no address to follow.", x.Status)), true
	case x.Has(observation.AsksForKey), wire.Mentions(x.Error.Raw(), wire.CredentialWords()...):
		if e.seen.Credentials {
			return unverified(credentialsWanted, "The server refused in words that speak of credentials, so it did not accept those that were sent. Check them."), true
		}
		return unverified(credentialsWanted, "The server refused in words that speak of credentials. Answer HTTP 401 with WWW-Authenticate, so that clients can tell."), true
	case x.Has(observation.SpeaksOfLimit):
		return unverified(requestRefused, "The server refused in words that speak of a rate limit or quota. Answer HTTP 429 with Retry-After, so that clients can tell."), true
	}
	return Result{}, false
}

// refusal explains an exchange that drew no result.
func (e *evidence) refusal(x exchange) Result {
	if result, found := e.obstacle(x); found {
		return result
	}
	return unverified(requestRefused, fmt.Sprintf("The server answered %s with %s.", stepName(x.Step), describeReply(x)))
}

// silence explains a run in which nothing answered.
func (e *evidence) silence() Result {
	for _, x := range e.handshakes() {
		if x.Failure != "" {
			return e.failure(x)
		}
	}
	return unverified(Reason(observation.Timeout), "No request was answered.")
}

func (e *evidence) failure(x exchange) Result {
	budget, step := suite.Defined().Budget, stepName(x.Step)
	var message string
	switch x.Failure {
	case observation.Timeout:
		message = fmt.Sprintf("No complete answer to %s came in the time that the probe allows (%d s a run). The server may be slow, asleep or out of reach.", step, budget.Run)
		if x.Transport == observation.Stdio {
			message = fmt.Sprintf("No complete answer to %s came in time. Unless --timeout says otherwise, a command has %d s to start and then %d s. It must read and write one JSON message a line.", step, budget.Start, budget.Run)
		}
	case observation.ConnectionLost:
		message = fmt.Sprintf("The connection ended before %s was answered.", step)
		if x.Has(observation.WrongLength) {
			message = fmt.Sprintf("The compressed reply to %s is cut off by a wrong Content-Length. Declare the length after compression, or none.", step)
		}
	case observation.NoAnswer:
		message = fmt.Sprintf("The server accepted %s and did not answer it.", step)
	case observation.ProcessExited:
		message = fmt.Sprintf("The command ended (exit status %d) before it answered %s. It gets only a minimal environment here.", x.ExitCode, step)
	case observation.TLSFailed:
		message = "The TLS handshake failed, so no request was sent. Check that this port serves https."
		if e.seen.TLS != nil && len(e.seen.TLS.Problems) > 0 {
			message = "The TLS certificate did not verify, so no request was sent."
		}
	case observation.TooLarge:
		message = fmt.Sprintf("The reply to %s went over the probe's limit (%d KiB of headers and %d MiB a reply, %d MiB and %d JSON values a run).",
			step, budget.HeaderBytes>>10, budget.ReplyBytes>>20, budget.RunBytes>>20, budget.Values)
	case observation.TooDeep:
		message = fmt.Sprintf("The reply to %s nests deeper than the probe reads (%d levels).", step, budget.Depth)
	case observation.TooManyRequests:
		message = fmt.Sprintf("The run needed more requests than the probe sends (%d, and the list's pages).", budget.Requests)
	case observation.TooManyPages:
		message = fmt.Sprintf("The list has more pages than the probe reads (%d).", budget.Pages)
	case observation.TooManyTools:
		message = fmt.Sprintf("The list has more entries than the probe reads (%d).", budget.Tools)
	case observation.TooManyRedirects:
		message = fmt.Sprintf("There were more redirects than the probe follows (%d). Look for a loop, and publish the final URL.", budget.Redirects)
	default:
		message = fixedMessage(x.Failure)
	}
	return unverified(Reason(x.Failure), message)
}

func fixedMessage(failure observation.Failure) string {
	switch failure {
	case observation.AddressRefused:
		return "The address is private, link-local, opted out or otherwise one that this run may not contact, so nothing was sent to it."
	case observation.LocalFault:
		return "The machine that runs the probe had no route, resolver, root certificates or free sockets, or its proxy gave no connection. This says nothing about the server."
	case observation.DNSFailed:
		return "The host name did not resolve. Check its spelling and its DNS record."
	case observation.ConnectionFailed:
		return "The connection was refused, or the host could not be reached. Check that the server is running on this port."
	case observation.NotHTTP:
		return "What came back was not HTTP. Check the URL's port and scheme."
	case observation.SessionLost:
		return "The server no longer knew the session that it had just given. Replicas need shared or sticky sessions, or none."
	case observation.OtherOrigin:
		return "The server's endpoint event names another origin, which clients refuse. Send a relative address."
	case observation.RedirectUnfollowed:
		return "The server redirects to an address that the probe does not follow. Use the final URL."
	case observation.LengthFraming:
		return "The server frames its answers with Content-Length headers, as a language server does, so MCP clients wait for ever. Write each message as one line of JSON, with no header."
	case observation.UnreadableEncoding:
		return "The reply is in an encoding that the probe did not ask for. Send UTF-8, plain or with gzip."
	}
	return cmp.Or(suite.Defined().Reason(string(failure)).Text, "The request failed.")
}

func stepName(step observation.Step) string {
	switch step {
	case observation.Discover:
		return "server/discover"
	case observation.OpenStream, observation.Resume:
		return "the GET for an event stream"
	case observation.List, observation.ListPrompts, observation.ListTemplates:
		return wire.ListMethod(step)
	case observation.Call:
		return "tools/call"
	}
	return string(step)
}

// describeReply uses none of the server's words.
func describeReply(x exchange) string {
	var what string
	switch {
	case x.Error.Exists() && x.Code() != 0:
		what = fmt.Sprintf("JSON-RPC error %d", x.Code())
	case x.Error.Exists():
		what = "a JSON-RPC error"
	case x.Result.Get("resultType").Text() == "input_required":
		what = "a request for input"
	case x.Result.Exists():
		what = "a result"
	case x.Has(observation.InvalidJSON):
		what = "invalid JSON"
	case x.Content == observation.HTML:
		what = "a web page"
	case x.Content == observation.JSON:
		what = "JSON that is not JSON-RPC"
	case x.Content == "":
		what = "an empty reply"
	default:
		what = "text"
	}
	if x.Status == 0 {
		return what
	}
	return fmt.Sprintf("%s (HTTP %d)", what, x.Status)
}
