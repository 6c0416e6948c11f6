package entity

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Ownership is how well a namespace shows that a repository is its own. Higher is better.
type Ownership int

const (
	// Foreign is one GitHub account naming another's repository.
	Foreign Ownership = iota
	// Unproven is a domain with no visible tie to the repository.
	Unproven
	// SameName is a domain that has the name of the repository's owner.
	SameName
	// Proven is the owner's own account, or a domain that the repository gives as its homepage.
	Proven
)

func (o Ownership) String() string {
	return [...]string{"foreign", "unproven", "same-name", "proven"}[o]
}

// Record is what GitHub said of a repository. It is zero if the repository was never found.
type Record struct {
	ID       int64
	FullName string
	Homepage string
}

// Candidate is a listing with the repository that Locate gave for it.
type Candidate struct {
	Ref        string
	Repository Repository
	Method     string
	Record     Record
	Published  time.Time
	// Gone says that the listing left the registry, so that it yields to those still there.
	Gone bool
}

// Resolution says how and how surely a listing was joined to a repository.
type Resolution struct {
	Repository string `json:"repository"`
	Subfolder  string `json:"subfolder,omitempty"`
	Method     string `json:"method"`
	Confidence string `json:"confidence"`
	Ownership  string `json:"ownership"`
	// Credited says whether the repository counts for the listing, and Reason why not.
	Credited bool   `json:"credited"`
	Reason   string `json:"reason,omitempty"`
	// CreditedTo is the ref of the listing that it counts for instead, if there is one.
	CreditedTo string `json:"credited_to,omitempty"`
}

// OwnershipOf judges a namespace's tie to a repository. The name that was asked for counts
// beside the present one, since only a former owner's name redirects.
func OwnershipOf(namespace Namespace, repository Repository, record Record) Ownership {
	presentOwner, _, _ := strings.Cut(record.FullName, "/")
	named := namespace.Names(repository.Owner) || namespace.Names(presentOwner)
	_, onGitHub := namespace.githubAccount()
	switch {
	case named && onGitHub, namespace.Covers(homepageHost(record.Homepage)):
		return Proven
	case named:
		return SameName
	case onGitHub:
		return Foreign
	}
	return Unproven
}

func homepageHost(homepage string) string {
	if !strings.Contains(homepage, "://") {
		homepage = "https://" + homepage
	}
	u, err := url.Parse(homepage)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

type claimant struct {
	Candidate
	namespace  Namespace
	ownership  Ownership
	resolution *Resolution
}

// Resolve settles which listings are credited with their repositories. The result is in the
// candidates' order, and does not depend on it.
func Resolve(candidates []Candidate) []Resolution {
	resolutions := make([]Resolution, len(candidates))
	byRecord := map[string][]claimant{}
	for i, candidate := range candidates {
		c := claimant{Candidate: candidate, namespace: NamespaceOf(candidate.Ref), resolution: &resolutions[i]}
		c.ownership = OwnershipOf(c.namespace, c.Repository, c.Record)
		resolutions[i] = c.describe()
		// The id joins the old name of a renamed repository to the new one.
		key := c.Repository.Key()
		if c.Record.ID != 0 {
			key = strconv.FormatInt(c.Record.ID, 10)
		}
		byRecord[key] = append(byRecord[key], c)
	}
	for _, claimants := range byRecord {
		settle(claimants)
	}
	return resolutions
}

func (c claimant) describe() Resolution {
	r := Resolution{
		Repository: cmp.Or(c.Record.FullName, c.Repository.FullName()), Subfolder: c.Repository.Subfolder,
		Method: c.Method, Confidence: "high", Ownership: c.ownership.String(),
	}
	if c.Method == Exact && r.Repository != c.Repository.FullName() && strings.EqualFold(r.Repository, c.Repository.FullName()) {
		r.Method = CaseFold
	}
	switch {
	case c.ownership < SameName:
		r.Confidence = "low"
	case c.ownership == SameName || c.Method == PrefixStrip:
		r.Confidence = "medium"
	}
	return r
}

// settle decides among the listings that resolve to one repository.
func settle(claimants []claimant) {
	slices.SortFunc(claimants, func(a, b claimant) int {
		return cmp.Or(
			cmp.Compare(b.ownership, a.ownership),
			prefer(!a.Gone, !b.Gone),
			prefer(a.Method == Exact, b.Method == Exact),
			a.Published.Compare(b.Published),
			cmp.Compare(a.Ref, b.Ref))
	})
	best := claimants[0]
	// Without proof, a rival namespace leaves it open whose repository this is.
	contested := best.ownership != Proven && slices.ContainsFunc(claimants, func(c claimant) bool {
		return !c.Gone && c.namespace != best.namespace && (best.ownership == Unproven || c.ownership == SameName)
	})
	holders := map[string]string{}
	for _, c := range claimants {
		holder, taken := holders[c.Repository.Subfolder]
		switch {
		case c.ownership == Foreign:
			c.resolution.Reason = "the repository belongs to another GitHub account than the listing's namespace"
		case contested:
			c.resolution.Reason = "several publishers name this repository and none is proven to own it; setting the repository's homepage to the namespace's domain would prove it"
		case c.ownership < best.ownership:
			c.resolution.Reason, c.resolution.CreditedTo = "the repository is credited to its owner's listing", best.Ref
		case taken:
			c.resolution.Reason = "the repository is credited to another of its owner's listings; a subfolder of its own would make this one distinct"
			c.resolution.CreditedTo = holder
		default:
			holders[c.Repository.Subfolder] = c.Ref
			c.resolution.Credited = true
		}
	}
}

// prefer orders what has a quality before what lacks it.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// PackageClaim is a listing's claim on a package that it names.
type PackageClaim struct {
	Namespace Namespace
	Name      string
	// Source is the repository that the package gives as its own, if any, and Record is GitHub's word on it.
	Source *Repository
	Record Record
	// Contested says that a listing in another namespace names the package too.
	Contested bool
}

// Holds reports whether the package counts for the listing. The tie must run from the package to
// the publisher, since anyone can name a popular package.
func (c PackageClaim) Holds() bool {
	if c.Source != nil && OwnershipOf(c.Namespace, *c.Source, c.Record) >= SameName {
		return true
	}
	if scope, _, scoped := strings.Cut(c.Name, "/"); scoped && c.Namespace.Names(strings.TrimPrefix(scope, "@")) {
		return true
	}
	return c.Source == nil && !c.Contested
}
