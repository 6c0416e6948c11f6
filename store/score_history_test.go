package store

import (
	"errors"
	"testing"
	"time"
)

func TestHistoryStoresOnlyWhatDiffers(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		hour := func(n int) time.Time { return epoch.Add(time.Duration(n) * time.Hour).UTC() }
		for i, data := range []string{"a", "a", "b", "b", "a"} {
			noError(t, s.Scores.Put(ctx, ScoreBatch{History: []DatedRecord{
				{ScoreRecord{"state", "x", []byte(data)}, hour(i), false}, {ScoreRecord{"lookup", "x", []byte(data)}, hour(i), true},
			}}))
		}
		sameAs(t, DatedRecord{ScoreRecord{"state", "x", []byte("b")}, hour(2), false}, must(s.Scores.RecordAt(ctx, "state", "x", hour(3)))(t))
		sameAs(t, DatedRecord{ScoreRecord{"lookup", "x", []byte("b")}, hour(3), false}, must(s.Scores.RecordAt(ctx, "lookup", "x", hour(3)))(t))
		sameAs(t, []int{5, 3}, must(list(ctx, s.reader, column[int], `SELECT count(*) FROM score_history GROUP BY kind ORDER BY kind`))(t))
		sameAs(t, 6, must(one(ctx, s.reader, column[int], `SELECT count(data) FROM score_history`))(t))
		if _, err := s.Scores.RecordAt(ctx, "state", "x", hour(-1)); !errors.Is(err, ErrNotFound) {
			t.Errorf("before the first: %v", err)
		}
	})
}

func TestFundingCountsOnlyWhereOutflowWasScanned(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		ctx, id := t.Context(), tracked(t, s, shop, "/x")
		commitCycle(t, s, id, epoch, must(s.Resources.Due(ctx, id, 20))(t), "a", "b")
		blocks := func(from, to int64) BlockRange { return BlockRange{Block{from, epoch}, Block{to, epoch}} }
		sent := func(block int64, from, to string, units int64) Transfer {
			return Transfer{Transaction: from, Block: block, Payer: from, Payee: to, Units: units}
		}
		must(s.Inflows.BeginScan(ctx, blocks(0, 100)))(t)
		noError(t, s.Inflows.SaveScan(ctx, []string{"a", "b"}, blocks(0, 100),
			[]Transfer{sent(20, "funded", "a", 1), sent(21, "funded", "a", 2), sent(50, "refunded", "a", 4), sent(60, "other", "a", 8), sent(70, "b", "a", 16), sent(70, "funded", "b", 32)},
			[]Transfer{sent(10, "a", "funded", 9), sent(11, "a", "funded", 9), sent(90, "a", "refunded", 4), sent(90, "a", "b", 9)}))
		sameAs(t, []Funding{{"a", 0, 100, 15, 7}, {"b", 0, 100, 32, 0}}, must(s.Inflows.Funding(ctx, id))(t))

		must(s.Inflows.BeginScan(ctx, blocks(15, 100)))(t)
		sameAs(t, Funding{"a", 15, 100, 15, 4}, must(s.Inflows.Funding(ctx, id))(t)[0])

		// So stand the payees of an archive from before outflow was read.
		noError(t, s.exec(ctx, `UPDATE scans SET outflows_from = CASE payee WHEN 'a' THEN 55 ELSE 101 END`))
		sameAs(t, []Funding{{"a", 55, 100, 8, 0}}, must(s.Inflows.Funding(ctx, id))(t))
	})
}
