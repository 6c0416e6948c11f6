package store

import (
	"errors"
	"fmt"
	"testing"
)

func TestWhoseBaselineGivesWayToWhose(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, id := t.Context(), listOne(t, s, "a.example/mcp", SourceRegistry)
		for i, step := range []struct {
			tracking Status
			by       string
			want     error
		}{
			{Active, "maintainer", nil},
			{Active, "maintainer", nil},
			{Active, "operator", nil},
			{Active, "maintainer", ErrOperatorsBaseline},
			{Active, "operator", nil},
			{Untracked, "maintainer", nil},
		} {
			mine := Listing{Ref: "me/mine", Kind: MCP, Source: SourceOperator, Status: step.tracking}
			noError(t, s.Listings.Put(ctx, epoch, ListingUpdate{Listing: mine, URLs: []string{"https://a.example/mcp"}}))
			before := must(s.Endpoints.ByID(ctx, id))(t).BaselineID
			approval := Action{At: epoch, PayloadType: "approval", Payload: []byte("{}"), KeyID: "key", Signature: fmt.Append(nil, i), Leaf: Leaf{byte(i)}}
			err := s.Baselines.Approve(ctx, Baseline{EndpointID: id, RunID: NewRunID(epoch), Digest: storedList(t, s), ApprovedBy: step.by, ApprovedAt: epoch}, approval)
			if kept := must(s.Endpoints.ByID(ctx, id))(t).BaselineID == before; !errors.Is(err, step.want) || kept != (step.want != nil) {
				t.Errorf("step %d: %v; the baseline was kept: %t", i, err, kept)
			}
		}
		if signed := must(one(ctx, s.reader, column[int64], `SELECT count(*) FROM actions`))(t); signed != 5 {
			t.Errorf("%d approvals are on record, want the 5 that were accepted", signed)
		}
	})
}
