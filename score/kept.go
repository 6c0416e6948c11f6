package score

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/score/internal/records"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
)

// The kinds of record that a pass keeps, beside the lookups'. Runs, events and corrections need none,
// since they are never overwritten.
const (
	keptListing    records.Kind[listingRecord]         = "listing" // by ref
	keptHost       records.Kind[hostRecord]            = "host"    // by ref
	keptPopulation records.Kind[[]store.RevisionCount] = "population"
)

// listingRecord is what scores read of a listing, and which of its endpoints they count.
type listingRecord struct {
	Source     store.Source  `json:"source"`
	Status     store.Status  `json:"status"`
	Details    store.Details `json:"details"`
	EndpointID int64         `json:"endpoint_id,omitempty"`
	Watched    bool          `json:"watched,omitempty"`
	OptedOut   bool          `json:"opted_out,omitempty"`
}

func (sub *subject) listingRecord() listingRecord {
	all := sub.listing.Details
	record := listingRecord{Source: sub.listing.Source, Status: sub.listing.Status,
		Details: store.Details{WebsiteURL: all.WebsiteURL, Repository: all.Repository, PublishedAt: all.PublishedAt}}
	for _, p := range all.Packages {
		record.Details.Packages = append(record.Details.Packages, store.Package{Registry: p.Registry, Identifier: p.Identifier})
	}
	if e := sub.endpoint; e != nil {
		record.EndpointID, record.Watched, record.OptedOut = e.ID, e.Watched, e.LeftAlone()
	}
	return record
}

// hostRecord is what a grade reads of an x402 host's latest state, its resources and the chain.
type hostRecord struct {
	Manifest              x402.ManifestState `json:"manifest,omitempty"`
	ManifestListsResource bool               `json:"manifest_lists_resource,omitempty"`
	TLSValid              bool               `json:"tls_valid,omitempty"`
	Website               bool               `json:"website,omitempty"`
	TermsValid            bool               `json:"terms_valid,omitempty"`
	Unread                int                `json:"unread,omitempty"`

	HasPayee      bool              `json:"has_payee,omitempty"`
	WalletShared  bool              `json:"wallet_shared,omitempty"`
	Scanned       *store.BlockRange `json:"scanned,omitempty"`
	Complete      bool              `json:"complete,omitempty"`
	Units         int64             `json:"units,omitempty"`
	Payers        int               `json:"payers,omitempty"`
	TopPayerShare float64           `json:"top_payer_share,omitempty"`
}

// presentHost reads the host as it is now.
func (s *Service) presentHost(ctx context.Context, endpoint *store.Endpoint) (*hostRecord, error) {
	var summary store.HostSummary
	if err := endpoint.State.Summary(&summary); err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	counts, err := s.store.Resources.Count(ctx, endpoint.ID)
	if err != nil {
		return nil, err
	}
	inflow, err := s.store.Inflows.Of(ctx, endpoint.ID)
	return &hostRecord{
		Manifest: summary.Manifest, ManifestListsResource: summary.ManifestListsResource, Website: summary.Website != "",
		TLSValid: summary.TLS != nil && len(summary.TLS.Problems) == 0, TermsValid: counts.Valid > 0, Unread: counts.Unread,
		HasPayee: len(inflow.Payees) > 0, WalletShared: inflow.SharedWith > 0, Scanned: inflow.Scanned, Complete: inflow.Complete,
		Units: inflow.Units, Payers: inflow.Payers, TopPayerShare: inflow.TopPayerShare(),
	}, err
}

// keep adds to a batch the inputs of a listing's scores that the archive will overwrite.
func (s *Service) keep(ctx context.Context, batch *store.ScoreBatch, sub *subject) error {
	batch.History = append(batch.History, dated(keptListing, sub.listing.Ref, sub.now, sub.listingRecord()))
	if sub.host == nil {
		return nil
	}
	// Every scan moves the range, so a host is kept only with the day's grade.
	today := store.DayOf(sub.now)
	graded, err := s.store.Scores.Days(ctx, sub.listing.ID, model.GradeVersion, today, today)
	if len(graded) == 0 {
		batch.History = append(batch.History, dated(keptHost, sub.listing.Ref, sub.now, *sub.host))
	}
	return err
}

func record[T any](kind records.Kind[T], name string, value T) store.ScoreRecord {
	data, _ := json.Marshal(value) // no record can fail
	return store.ScoreRecord{Kind: string(kind), Name: name, Data: data}
}

func dated[T any](kind records.Kind[T], name string, at time.Time, value T) store.DatedRecord {
	return store.DatedRecord{ScoreRecord: record(kind, name, value), At: at}
}
