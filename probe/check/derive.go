package check

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

func (e *evidence) facts() Facts {
	f := Facts{Profile: e.seen.Profile, Transport: e.medium}
	if e.list != nil {
		prints := e.list.Fingerprints()
		f.ToolCount = new(e.list.Len())
		f.ToolsetFingerprint, f.SchemaFingerprint, f.SurfaceFingerprint = prints.Toolset.Digest, prints.Schema.Digest, prints.Surface.Digest
		if e.list.Profile() == string(observation.Full) {
			f.Profile = observation.Full
		}
	}
	if e.shown != nil {
		e.addViews(&f)
	}
	if e.medium == observation.File {
		return f
	}

	f.Answered, f.Outcome, f.Latency = e.seen.Answered(), e.outcome(), e.latency()
	f.AdvertisedRevisions = e.advertised()
	f.AuthRequired, f.Auth = e.authFacts()
	f.PaymentRequired = slices.ContainsFunc(e.talk, func(x exchange) bool { return x.Status == 402 })
	if x, found := e.transportWitness(); found {
		f.Transport = x.Transport
	}
	if hop, found := e.departure(); found {
		f.RedirectsTo = safeLabel(hop.To, 200)
	}
	if e.seen.TLS != nil {
		f.TLS = new(*e.seen.TLS)
		f.TLS.Issuer = safeLabel(f.TLS.Issuer, 80)
	}
	if e.attempt != nil {
		f.ProtocolRevision = e.attempt.revision()
		f.Capabilities, f.Server = introduction(e.attempt.handshake.Result)
	}
	return f
}

func (e *evidence) addViews(f *Facts) {
	countOf := func(part toolset.Part) *int {
		if !e.shown.Known(part) {
			return nil
		}
		return new(len(e.shown.Entries(part)))
	}
	f.PromptCount, f.TemplateCount, f.PromptsFingerprint = countOf(toolset.Prompts), countOf(toolset.Templates), e.shown.Fingerprints().Prompts.Digest
	f.Handshakes = e.shown.Handshakes()
	if view := e.differingView(); view != nil {
		prints := view.Fingerprints()
		f.Initialize = &View{ToolCount: view.Len(), SurfaceFingerprint: prints.Surface.Digest, PromptsFingerprint: prints.Prompts.Digest}
	}
}

func (e *evidence) outcome() Outcome {
	_, challenged := e.challenge()
	switch {
	case challenged, e.list != nil, e.attempt != nil && e.attempt.revision() != "":
		return Qualifying
	case e.seen.LocalFault(), e.seen.Refused(), e.seen.Sandboxed:
		return ""
	case e.seen.Answered():
		return Responded
	}
	return Silent
}

func introduction(result canon.Value) (capabilities []string, server *Server) {
	for _, name := range []string{"tools", "resources", "prompts", "logging", "completions", "tasks"} {
		if result.Get("capabilities").Get(name).Kind() == canon.Object {
			capabilities = append(capabilities, name)
		}
	}
	info := result.Get("_meta").Get(wire.MetaPrefix + "serverInfo")
	if !info.Present() {
		info = result.Get("serverInfo")
	}
	if info.Kind() == canon.Object {
		server = &Server{Name: safeLabel(info.Get("name").Text(), 80), Version: safeLabel(info.Get("version").Text(), 40)}
	}
	return capabilities, server
}

// authFacts leaves the requirement unknown unless the run got far enough to
// see it, so that a timeout never reads as a change.
func (e *evidence) authFacts() (required *bool, auth *Auth) {
	if challenged, found := e.challenge(); found {
		// Only initialize can show that more than discover is gated.
		if challenged.Step == observation.Discover {
			if tried := e.handshakes()[0]; !tried.Challenged() && (tried.Match == wire.NoMatch || tried.faltered()) {
				return nil, e.describeAuth(challenged)
			}
		}
		return new(true), e.describeAuth(challenged)
	}
	a := e.attempt
	switch {
	case a == nil, e.seen.Credentials, e.medium == observation.Stdio:
		return nil, nil
	case a.call != nil:
		if _, unclear := e.obstacle(*a.call); unclear || a.call.Match == wire.NoMatch && a.call.Content != observation.JSON {
			return nil, nil
		}
	case e.list == nil && e.noList.Reason != noToolsCapability:
		return nil, nil
	}
	return new(false), nil
}

func (e *evidence) describeAuth(challenged exchange) *Auth {
	auth := &Auth{Step: challenged.Step, ResourceMetadata: e.document(observation.ResourceMetadata) != nil}
	for _, challenge := range wire.ParseChallenges(challenged.Challenges).List {
		scheme := challenge.Scheme
		if !slices.Contains([]string{"bearer", "basic", "dpop", "digest", "negotiate", "oauth"}, scheme) {
			scheme = "other"
		}
		if !slices.Contains(auth.Schemes, scheme) {
			auth.Schemes = append(auth.Schemes, scheme)
		}
	}
	if document := e.document(observation.ServerMetadata); document != nil {
		tree, u := document.tree, cmp.Or(webURL(document.URL), &url.URL{})
		auth.AuthorizationServer = &AuthorizationServer{
			Origin:                    safeLabel(u.Scheme+"://"+u.Host, 120),
			PKCE:                      offersPKCE(tree),
			DynamicRegistration:       tree.Get("registration_endpoint").Text() != "",
			ClientIDMetadataDocuments: tree.Get("client_id_metadata_document_supported").True(),
			IssuerInResponses:         tree.Get("authorization_response_iss_parameter_supported").True(),
		}
	}
	return auth
}
