package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

const maxCandidates = 5

// Subject opens every view: what was asked for, and what it was taken to mean.
type Subject struct {
	Target      string     `json:"target"`
	Status      Status     `json:"status" jsonschema:"tracked, unknown, ambiguous or local"`
	Ref         *string    `json:"ref" jsonschema:"The listing's name. Untrusted text."`
	Resolution  *Way       `json:"resolution" jsonschema:"ref, url, former_url, domain, name or package"`
	Kind        store.Kind `json:"kind,omitempty"`
	EndpointURL string     `json:"endpoint_url,omitempty" jsonschema:"The endpoint that the answer is about. Untrusted text."`
	// ListingStatus is not the endpoint's: another listing may keep it watched.
	ListingStatus store.Status `json:"listing_status,omitempty"`
	Message       string       `json:"message,omitempty" jsonschema:"What else there is to know, or what to do next."`
	Candidates    []Candidate  `json:"candidates,omitempty" jsonschema:"Untrusted text. For an unknown target, only similar."`
}

// Candidate is something that a target may mean.
type Candidate struct {
	Ref           string       `json:"ref"`
	EndpointURL   string       `json:"endpoint_url,omitempty"`
	ListingStatus store.Status `json:"listing_status"`
}

func (c Candidate) String() string {
	text := c.Ref
	if c.EndpointURL != "" {
		text += " at " + c.EndpointURL
	}
	if c.ListingStatus != store.Active {
		text += " (" + string(c.ListingStatus) + ")"
	}
	return text
}

// Name is the ref, or the target when there is none.
func (s Subject) Name() string {
	if s.Ref != nil {
		return *s.Ref
	}
	return s.Target
}

// Explain says why a target is unknown or ambiguous, with a line for each candidate.
func (s Subject) Explain() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%q is %s. %s", s.Target, s.Status, s.Message)
	for _, c := range s.Candidates {
		text.WriteString("\n  " + c.String())
	}
	return text.String()
}

func (s *Subject) say(sentence string) {
	if s.Message != "" {
		s.Message += " "
	}
	s.Message += sentence
}

const credentialLeftOut = "The target held a credential, which was left out of the lookup and of this answer."

func (v *Views) unresolved(target string, t typed, m matches) Subject {
	s := Subject{Target: Echo(target), Status: Unknown}
	for _, match := range m.found {
		c := Candidate{Ref: v.ShowName(match.Listing.Ref), EndpointURL: v.ShowURL(match.URL), ListingStatus: match.Listing.Status}
		if len(s.Candidates) < maxCandidates && !slices.Contains(s.Candidates, c) {
			s.Candidates = append(s.Candidates, c)
		}
	}
	switch {
	case len(m.found) > 0 && !m.near:
		s.Status = Ambiguous
		s.say("It can mean more than one server. Ask again with the ref or the full URL of the one that is meant.")
		if len(m.found) > maxCandidates {
			s.say("There are more candidates than these; a search finds them.")
		}
	case t.text == "":
		s.say("The target is empty. Give a ref, a URL, a domain or a name.")
	case len(t.text) > maxTargetBytes:
		s.say("The target is too long to be a ref, a URL, a domain or a name.")
	case t.command.Err != nil:
		s.say("It cannot be looked up: " + t.command.Err.Message + ".")
	case t.isPackage && v.audience == People:
		s.say("Lookout has no record of that package, which says nothing about it. Look at it once with 'lookout check', or watch it with 'lookout track'.")
	case t.isPackage:
		s.say("Lookout has no record of that package, which says nothing about it. Try search_mcps or, if the person agrees, request_check. " +
			"They can also run 'lookout check' with its name, as in npm:NAME.")
	case t.hasScheme && t.address == nil:
		s.say("It cannot be looked up: " + t.unusable.Error() + ".")
	default:
		s.say("Lookout has no record of it, which says nothing about the server. " + v.nextStep(t))
		if len(m.found) > 0 {
			s.say("The candidates are only similar.")
		}
	}
	if t.hadCredential {
		s.say(credentialLeftOut)
	}
	return s
}

func (v *Views) nextStep(t typed) string {
	if t.isPackage {
		return "'lookout check' with this package reads it once in a sandbox, and 'lookout track' watches it."
	}
	if v.audience == People {
		return "Search for it, look at its URL once with 'lookout check', or watch it with 'lookout track'."
	}
	return "Try search_mcps or, if the person agrees, request_check with its full URL. " +
		"For a private address, a login or a command, they can run 'lookout check', or 'lookout lock' in its project."
}

func (v *Views) resolved(target string, t typed, m matches, r Resolution) Subject {
	s := Subject{Target: Echo(target), Status: Tracked, Ref: new(v.ShowName(r.Listing.Ref)), Resolution: new(m.way), Kind: r.Listing.Kind, ListingStatus: r.Listing.Status}
	if target == m.found[0].URL || target == r.Listing.Ref {
		s.Target = targetLine(target) // It is public already.
	}
	if t.hadCredential {
		s.say(credentialLeftOut)
	}
	if len(r.Endpoints) > 0 {
		s.sayHowItIsRead(r.Endpoints[0], t.hadCredential)
	}
	switch {
	case m.found[0].Former:
		*s.Resolution = ByFormerURL
		s.say("The listing named this URL formerly, and no longer does. Look up its ref for what it names now.")
	case m.way == ByDomain:
		s.say("Matched by domain: this is the only server that Lookout knows there.")
	case m.way == ByPackage && len(r.Endpoints) == 0:
		s.say("The listing declares that package. Look up its ref for any address that it has.")
	case m.way == ByName:
		s.say("Matched by name alone: check that the ref is the publisher that is meant.")
	}
	if sentence := standingOf(r.Listing.Status); sentence != "" {
		s.say(sentence)
	}
	if len(r.Endpoints) == 0 {
		return s
	}
	s.EndpointURL = v.ShowURL(r.Endpoints[0].URL)
	if e := r.Endpoints[0]; e.OptedOut && e.Trusted {
		s.say("Its maintainer opted out on " + text.Moment(e.OptedOutAt) + ". It is still probed, because the operator tracks it.")
	} else if e.OptedOut {
		s.say("Its maintainer opted out on " + text.Moment(r.Endpoints[0].OptedOutAt) + ", so it is no longer probed; what was seen before stays, and may no longer be so.")
	}
	if len(r.Endpoints) > 1 && r.Listing.Kind == store.MCP {
		s.say("The listing has " + text.Count(len(r.Endpoints), "endpoint") + ". This is the first; look another up by its URL.")
	}
	return s
}

func (s *Subject) sayHowItIsRead(e store.Endpoint, askedWithCredential bool) {
	switch {
	case e.CredentialFault != "":
		s.say("The operator's credentials for it cannot be used, so it is not being read; 'lookout list --json' tells the operator why.")
	case e.Credentials != nil:
		s.say("It is read with the operator's credentials; others may be shown other tools.")
	case askedWithCredential:
		s.say("Lookout sees the endpoint without credentials.")
	}
}

func standingOf(status store.Status) string {
	switch status {
	case store.Deprecated:
		return "Its catalogue marks the listing as deprecated."
	case store.Deleted:
		return "The listing was deleted from its catalogue."
	case store.Gone:
		return "The listing is no longer in its catalogue."
	case store.Untracked:
		return "The operator has stopped tracking this listing."
	default:
		return ""
	}
}
