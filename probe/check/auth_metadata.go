package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// authMetadata follows RFC 9110 (challenges), RFC 9728 (resource metadata) and RFC 8414 (server metadata).
func authMetadata(e *evidence) Result {
	challenged, found := e.challenge()
	switch {
	case !found && !e.seen.Answered():
		return e.silence()
	case !found:
		return unverified(noAuthChallenge, "No auth challenge came, so there is nothing to see.")
	}
	challenges := wire.ParseChallenges(challenged.Challenges)
	link, linked := challenges.ResourceMetadata()
	resource, server := e.document(observation.ResourceMetadata), e.document(observation.ServerMetadata)
	e.noteChallenge(challenges, link)

	switch {
	case challenges.Broken:
		return risk(challengeMalformed, `The WWW-Authenticate header cannot be read. Write it like: Bearer resource_metadata="https://…".`)
	case resource != nil:
		if result, found := e.resourceDefect(*resource, challenged); found {
			return result
		}
	case linked && e.provenAbsent(observation.ResourceMetadata):
		return risk(resourceMetadataMissing, "The challenge's resource_metadata does not lead to a metadata document, so clients cannot find where to sign in. Serve it there as JSON.")
	case linked:
		e.note("resource_metadata_unseen", "The resource metadata that the challenge links to could not be fetched on this run."+e.lookupLimit(observation.ResourceMetadata))
	}
	if server != nil {
		if result, found := e.serverDefect(*server, resource); found {
			return result
		}
	} else if resource != nil {
		outcome := "could not be fetched on this run." + e.lookupLimit(observation.ServerMetadata)
		if e.provenAbsent(observation.ServerMetadata) {
			outcome = "was not found."
		}
		e.note("server_metadata_unseen", "The authorization server's metadata "+outcome)
	}

	var parts []string
	if len(challenges.List) > 0 {
		parts = append(parts, "the challenge")
	}
	if resource != nil {
		parts = append(parts, "the resource metadata")
	}
	if server != nil {
		parts = append(parts, "the authorization server's metadata")
	}
	switch {
	case len(parts) > 0:
		return verified("Well formed: " + strings.Join(parts, ", ") + ". This says nothing of enforcement.")
	case e.provenAbsent(observation.ResourceMetadata) && e.provenAbsent(observation.ServerMetadata):
		return risk(challengeMissing, "The 401 has no WWW-Authenticate header, and there is no well-known metadata, so clients cannot tell how to sign in. Send a challenge, even for API keys.")
	}
	return unverified(metadataUnavailable, "The 401 has no WWW-Authenticate header, and the well-known metadata could not be looked up on this run."+e.lookupLimit(observation.ResourceMetadata, observation.ServerMetadata))
}

// lookupLimit names the limit or rule of ours, if any, that kept the probe from a document of those steps.
func (e *evidence) lookupLimit(steps ...observation.Step) string {
	budget := suite.Defined().Budget
	for _, x := range e.lookups {
		if !slices.Contains(steps, x.Step) {
			continue
		}
		switch x.Failure {
		case observation.AddressRefused:
			return " Lookout did not ask for it: its address is loopback, private or opted out, and not the endpoint's own. To follow it to a private address, give check or serve --allow-net with that range, such as 127.0.0.0/8."
		case observation.OtherOrigin:
			return " It is on another origin, which this kind of run does not contact."
		case observation.Timeout:
			return fmt.Sprintf(" It did not come within the probe's limit (%d s a document).", budget.Discover)
		case observation.TooLarge, observation.TooDeep:
			return fmt.Sprintf(" It went over the probe's limit (%d KiB of headers, %d MiB, %d levels of nesting).", budget.HeaderBytes>>10, budget.ReplyBytes>>20, budget.Depth)
		}
	}
	return ""
}

// challenge returns the last reply that asked for credentials, whose links the probe followed.
// Once initialize has worked, an earlier one or one to discover does not count: a gateway may
// challenge only the methods that it does not know.
func (e *evidence) challenge() (last exchange, found bool) {
	shaken := false
	for _, x := range e.talk {
		if x.Challenged() && (!shaken || x.Step != observation.Discover) {
			last, found = x, true
		} else if x.Step == observation.Initialize && x.succeeded() {
			last, found, shaken = exchange{}, false, true
		}
	}
	return last, found
}

func (e *evidence) document(step observation.Step) *exchange {
	for i, x := range e.lookups {
		if x.Step == step && x.tree.Exists() {
			return &e.lookups[i]
		}
	}
	return nil
}

// provenAbsent reports whether each lookup of a step got a clear answer. A
// document behind the same 401 is as good as absent, since clients cannot read it.
func (e *evidence) provenAbsent(step observation.Step) bool {
	if _, throttled := e.seen.Backoff(); throttled {
		return false
	}
	return !slices.ContainsFunc(e.lookups, func(x exchange) bool {
		_, unclear := e.obstacle(x)
		return x.Step == step && unclear
	})
}

func (e *evidence) noteChallenge(challenges wire.Challenges, link string) {
	if challenges.Loose {
		e.note("loose_challenge", "The WWW-Authenticate header bends its grammar. Quote each value, and put commas between parameters only.")
	}
	if link != "" && !strings.Contains(link, "://") {
		e.note("relative_metadata_link", "The challenge's resource_metadata is not an absolute URL, which some clients need.")
	}
}

func (e *evidence) resourceDefect(document, challenged exchange) (Result, bool) {
	malformed := func(defect string) (Result, bool) {
		return risk(resourceMetadataMalformed, "In the resource metadata, "+defect+"."), true
	}
	resource, servers := document.tree.Get("resource"), document.tree.Get("authorization_servers")
	switch {
	case resource.Kind() != canon.String:
		return malformed(wrongKind("resource", resource, canon.String))
	case servers.Kind() != canon.Array:
		return malformed(wrongKind("authorization_servers", servers, canon.Array))
	case len(servers.Items()) == 0:
		return malformed("authorization_servers is empty")
	case webURL(servers.Items()[0].Text()) == nil:
		return malformed("authorization_servers[0] is not a URL")
	case document.Has(observation.SecretEchoed):
		return Result{}, false // what would be compared is no longer there
	}

	// After a redirect, the document may be about either address.
	best := max(likeness(resource.Text(), e.seen.Target), likeness(resource.Text(), challenged.URL))
	for _, hop := range challenged.Redirects {
		best = max(best, likeness(resource.Text(), hop.To))
	}
	switch best {
	case unlike:
		return risk(resourceMismatch, "The resource metadata names another origin than the endpoint's, so clients refuse it. Set resource to the endpoint's public URL."), true
	case sameOrigin:
		if !covers(resource.Text(), challenged.URL) && !covers(resource.Text(), e.seen.Target) {
			return risk(resourceMismatch, "The resource metadata names another path than the endpoint's, so clients refuse it. Set resource to the endpoint's public URL."), true
		}
		// The root document is rightly about the origin, unless the challenge linked to it.
		if _, linked := wire.ParseChallenges(challenged.Challenges).ResourceMetadata(); linked || !strings.HasSuffix(document.URL, "/oauth-protected-resource") {
			e.note("resource_origin_only", "The resource metadata names the endpoint's origin or a parent path, not its full URL. Most clients accept that.")
		}
	case slashApart:
		e.note("resource_slash_mismatch", "The resource in the metadata differs from the endpoint's URL by a trailing slash.")
	}
	return Result{}, false
}

func (e *evidence) serverDefect(document exchange, resource *exchange) (Result, bool) {
	malformed := func(defect string) (Result, bool) {
		return risk(serverMetadataMalformed, "In the authorization server's metadata, "+defect+"."), true
	}
	tree := document.tree
	grants := tree.Get("grant_types_supported")
	codeFlow := !grants.Present() || slices.Contains(grants.Strings(), "authorization_code")
	for _, field := range []string{"issuer", "authorization_endpoint", "token_endpoint", "registration_endpoint"} {
		value := tree.Get(field)
		if !value.Present() && (field == "registration_endpoint" || field == "authorization_endpoint" && !codeFlow) {
			continue
		}
		switch u := webURL(value.Text()); {
		case value.Kind() != canon.String:
			return malformed(wrongKind(field, value, canon.String))
		case u == nil:
			return malformed(field + " is not a URL")
		case u.Scheme != "https" && !isLoopback(u.Hostname()):
			return malformed(field + " does not use https")
		}
	}
	if types := tree.Get("response_types_supported"); types.Kind() != canon.Array && codeFlow {
		return malformed(wrongKind("response_types_supported", types, canon.Array))
	}
	if codeFlow && !offersPKCE(tree) {
		e.note("no_pkce", "The authorization server does not list S256 in code_challenge_methods_supported, without which MCP clients must refuse to sign in.")
	}
	if document.Has(observation.SecretEchoed) || resource != nil && resource.Has(observation.SecretEchoed) {
		return Result{}, false
	}
	return e.issuerDefect(document, resource)
}

// issuerDefect applies RFC 8414, section 3.3: the issuer must be the one whose metadata was asked for.
func (e *evidence) issuerDefect(document exchange, resource *exchange) (Result, bool) {
	issuer := document.tree.Get("issuer").Text()
	mismatch := func(expected string) (Result, bool) {
		return risk(issuerMismatch, "The authorization server's metadata names the issuer "+safeURL(issuer)+", but "+expected+
			". The specification says that clients must not use such metadata."), true
	}
	if resource == nil {
		// The origin stands in for the authorization server. How a client spells it is unknown.
		asked := []string{document.URL}
		for _, hop := range document.Redirects {
			asked = append(asked, hop.To)
		}
		if slices.ContainsFunc(asked, func(address string) bool { return likeness(issuer, originOf(address)) == same }) {
			return Result{}, false
		}
		return mismatch("it was found as that of " + safeURL(originOf(document.URL)) + ", since no resource metadata named another")
	}
	switch advertised := resource.tree.Get("authorization_servers").Items()[0].Text(); {
	case issuer == advertised:
	case strings.TrimSuffix(issuer, "/") == strings.TrimSuffix(advertised, "/"):
		e.note("issuer_slash_mismatch", "The issuer "+safeURL(issuer)+" differs from the advertised "+safeURL(advertised)+" by a trailing slash. Some clients compare them exactly.")
	default:
		return mismatch("the resource metadata advertises " + safeURL(advertised))
	}
	return Result{}, false
}

func offersPKCE(server canon.Value) bool {
	return slices.Contains(server.Get("code_challenge_methods_supported").Strings(), "S256")
}
