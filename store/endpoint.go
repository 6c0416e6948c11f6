package store

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"
)

// Endpoint is a URL with its schedule and current state. Several listings can share one.
type Endpoint struct {
	ID      int64
	Kind    Kind
	URL     string
	HostID  int64
	Profile string
	// Trusted is set while the operator tracks the URL, which may then be loopback or private.
	Trusted bool
	// ClaimedAt is set while a maintainer's claim is active.
	ClaimedAt time.Time
	// OptedOut is set while its maintainer wants no contact, as they have since OptedOutAt.
	OptedOut   bool
	OptedOutAt time.Time
	// Interval is the maintainer's choice, and zero when the observatory's own applies.
	Interval time.Duration
	// BaselineID is zero when no baseline is approved.
	BaselineID int64
	// Watched is false when no listing names the endpoint any more, or it has opted out and is not tracked.
	Watched bool
	DueAt   time.Time
	State   State
	Package PackageState

	// Private is set when only the operator may see it.
	Private bool
	Network Network
	// Credentials are nil unless it is read with some. CredentialFault says why they do not work, while they do not.
	Credentials     *Credentials
	CredentialFault string
	// TrackedInterval is the operator's choice for this endpoint, if there is one.
	TrackedInterval time.Duration
	// CertificateExpiring is set once that has been alerted.
	CertificateExpiring bool

	// NoOptOuts is set by a lease, if nothing on the host had opted out when it was taken.
	NoOptOuts bool
}

// LeftAlone reports an opt-out that has ended the runs. It ends none of what the operator tracks.
func (e Endpoint) LeftAlone() bool { return e.OptedOut && !e.Trusted }

// Every returns the time between the endpoint's runs. A maintainer cannot lengthen it for what the operator tracks.
func (e Endpoint) Every(usual time.Duration) time.Duration {
	usual = cmp.Or(e.TrackedInterval, usual)
	if e.Interval == 0 || e.Trusted && e.Interval > usual {
		return usual
	}
	return e.Interval
}

const (
	// briefColumns has a place for the judgement, at its end.
	briefColumns = `e.id, e.kind, e.url, e.host_id, e.profile, e.trusted, e.interval_ms, e.baseline_id, e.due_at,
		e.claimed_at, e.opted_out_at, s.run_uuid, s.observed_at, s.outcome, s.transport, s.revision, s.auth_required, s.tool_count, s.changed_at, s.fault_at,
		s.tools_digest, s.tools_uuid, s.tools_at, s.base_id, s.bodies_key, s.summary, s.availability, s.fault_alerted, e.package,
		e.network, e.credentials, e.credential_fault, e.tracked_interval_ms, e.certificate_expiring, EXISTS (SELECT 1 FROM private_endpoints p WHERE p.id = e.id), `
	endpointColumns = briefColumns + `(SELECT j.data FROM judgements j WHERE j.endpoint_id = e.id)`
	selectEndpoints = `SELECT ` + endpointColumns + ` FROM endpoints e LEFT JOIN states s ON s.endpoint_id = e.id`
)

func scanEndpoint(row scanner) (Endpoint, error) {
	var e Endpoint
	var intervalMS, trackedMS int64
	s := &e.State
	err := row.Scan(&e.ID, &e.Kind, &e.URL, &e.HostID, &e.Profile, &e.Trusted, orZero(&intervalMS), orZero(&e.BaselineID), timeColumn{&e.DueAt},
		timeColumn{&e.ClaimedAt}, timeColumn{&e.OptedOutAt},
		runIDColumn{&s.RunID}, timeColumn{&s.ObservedAt}, orZero(&s.Outcome), orZero(&s.Transport), orZero(&s.Revision), &s.AuthRequired, &s.ToolCount,
		timeColumn{&s.ChangedAt}, timeColumn{&s.FaultAt}, orZero(&s.Tools.Digest), runIDColumn{&s.Tools.RunID}, timeColumn{&s.Tools.SeenAt},
		orZero(&s.baseID), &s.bodiesKey, &s.summary, orZero(&s.Availability), orZero(&s.faultAlerted), jsonColumn{&e.Package},
		orZero(&e.Network), jsonColumn{&e.Credentials}, orZero(&e.CredentialFault), orZero(&trackedMS), &e.CertificateExpiring, &e.Private, (*[]byte)(&s.judgement))
	e.TrackedInterval = time.Duration(trackedMS) * time.Millisecond
	e.Interval = time.Duration(intervalMS) * time.Millisecond
	e.Watched, e.OptedOut = !e.DueAt.IsZero(), !e.OptedOutAt.IsZero()
	return e, err
}

// ByID returns one endpoint.
func (s Endpoints) ByID(ctx context.Context, id int64) (Endpoint, error) {
	return one(ctx, s.reader, scanEndpoint, selectEndpoints+` WHERE e.id = $1`, id)
}

// OfListing returns the endpoints that a listing names, the main one first.
func (s Endpoints) OfListing(ctx context.Context, listingID int64) ([]Endpoint, error) {
	return endpointsOf(ctx, s.reader, listingID)
}

// BriefsOf is OfListing for several, by the listing's id. Their states can give Brief, and not Summary.
func (s Endpoints) BriefsOf(ctx context.Context, listings []Listing) (map[int64][]Endpoint, error) {
	ids, named := make([]int64, len(listings)), map[int64][]Endpoint{}
	for i, l := range listings {
		ids[i] = l.ID
	}
	type link struct {
		listingID, position int64
		endpoint            Endpoint
	}
	links, err := list(ctx, s.reader, func(row scanner) (l *link, err error) {
		l = new(link)
		l.endpoint, err = scanEndpoint(followedBy(row, &l.listingID, &l.position))
		return l, err
	}, `SELECT `+briefColumns+`NULL, le.listing_id, le.position FROM `+s.idTable()+` i JOIN listing_endpoints le ON le.listing_id = CAST(i.value AS BIGINT)
		JOIN endpoints e ON e.id = le.endpoint_id LEFT JOIN states s ON s.endpoint_id = e.id WHERE le.position IS NOT NULL`, idList(ids))
	// SQLite would copy these wide rows to sort them.
	slices.SortFunc(links, func(a, b *link) int { return cmp.Compare(a.position, b.position) })
	for _, l := range links {
		named[l.listingID] = append(named[l.listingID], l.endpoint)
	}
	return named, err
}

func endpointsOf(ctx context.Context, q querier, listingID int64) ([]Endpoint, error) {
	return list(ctx, q, scanEndpoint, selectEndpoints+` JOIN listing_endpoints le ON le.endpoint_id = e.id
		WHERE le.listing_id = $1 AND le.position IS NOT NULL ORDER BY le.position`, listingID)
}

// Page returns the endpoints that follow an id, in order.
func (s Endpoints) Page(ctx context.Context, after int64, limit int) ([]Endpoint, error) {
	return list(ctx, s.reader, scanEndpoint, selectEndpoints+` WHERE e.id > $1 ORDER BY e.id LIMIT $2`, after, limit)
}

func (t *tx) putEndpoint(ctx context.Context, kind Kind, address, identity, profile string) int64 {
	host := packageHost(address)
	if !isPackage(address) {
		parsed, err := url.Parse(address)
		if err != nil {
			t.fail(err)
			return 0
		}
		host = hostKey(parsed.Hostname())
	}
	// The idle update returns the id, and locks the host before its endpoint as a run's commit does.
	hostID := t.id(ctx, `INSERT INTO hosts (name) VALUES ($1)
		ON CONFLICT (name) DO UPDATE SET free_at = hosts.free_at RETURNING id`, host)
	return t.id(ctx, `INSERT INTO endpoints (id, kind, url, address_key, host_id, profile, identity)
		VALUES (`+t.unusedID("endpoints")+`, $1, $2, $3, $4, coalesce($5, 'full'), $6)
		ON CONFLICT (identity, kind) DO UPDATE SET profile = coalesce($5, endpoints.profile) RETURNING id`,
		string(kind), address, addressKey(address), hostID, nullable(profile), identity)
}

const namingListings = `SELECT 1 FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id
	WHERE le.endpoint_id = endpoints.id AND le.position IS NOT NULL AND l.status IN ('active', 'deprecated')`

// refreshEndpoint derives from an endpoint's listings whether it is watched and trusted. One that
// was not watched before gets the due time.
func (t *tx) refreshEndpoint(ctx context.Context, id int64, due time.Time) {
	hostID := t.id(ctx, `UPDATE endpoints SET
		trusted = EXISTS (`+namingListings+` AND l.source IN ('operator', 'self')),
		due_at = CASE WHEN EXISTS (`+namingListings+` AND (endpoints.opted_out_at IS NULL OR l.source IN ('operator', 'self'))) THEN coalesce(due_at, $2) END
		WHERE id = $1 RETURNING host_id`, id, millis(due))
	t.refreshHost(ctx, hostID)
}

// hasten brings a watched endpoint's next run forward to a time, if it is due later. A run
// that is under way does not count as that run.
func (t *tx) hasten(ctx context.Context, endpointID int64, due time.Time) {
	// A time that is earlier already still moves, by a millisecond: its run may be under way, and
	// would otherwise replace it.
	hosts := t.ids(ctx, `UPDATE endpoints SET due_at = `+t.dialect("min", "least")+`(due_at - 1, $2)
		WHERE id = $1 AND due_at IS NOT NULL RETURNING host_id`, endpointID, millis(due))
	if len(hosts) > 0 {
		t.refreshHost(ctx, hosts[0])
	}
}
