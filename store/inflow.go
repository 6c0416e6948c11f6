package store

import (
	"context"
	"encoding/json"
	"time"
)

// Block is a block of Base.
type Block struct {
	Number int64     `json:"block"`
	Time   time.Time `json:"time"`
}

// BlockRange includes both of its ends.
type BlockRange struct {
	From Block `json:"from"`
	To   Block `json:"to"`
}

// Transfer is one USDC payment. Addresses are in lower case.
type Transfer struct {
	Transaction     string
	LogIndex, Block int64
	Payer, Payee    string
	Units           int64
}

// Payee is an address on Base that a valid challenge named.
type Payee struct {
	Address string `json:"address"`
	// Scanned is the one unbroken range in which its transfers are all known, and nil if there is none.
	Scanned *BlockRange `json:"scanned"`
}

// Inflow is the USDC that was seen to reach a host's declared payees.
type Inflow struct {
	Payees []Payee
	// Scanned spans the payees' ranges. It is nil if none was scanned, and then the figures are unknown, not zero.
	Scanned *BlockRange
	// Complete says that every payee was scanned over the latest window, but for at most its last hour.
	Complete bool
	// Units have six decimals. Transfers between the host's own payees are left out.
	Units, TopPayerUnits int64
	Transfers, Payers    int
	// SharedWith counts the other hosts that declare one of these payees.
	SharedWith int
}

// TopPayerShare is the largest payer's part of the sum, and 0 without inflow.
func (i Inflow) TopPayerShare() float64 { return float64(i.TopPayerUnits) / float64(max(i.Units, 1)) }

const (
	windowSetting  = "inflow_window"
	declaredPayees = `SELECT p.address` + fromResources + ` JOIN payees p ON p.resource_id = r.id`
	payeesOfHost   = declaredPayees + ` WHERE r.endpoint_id = $1 AND ` + isCurrentOrLast
)

func scansOf(payees string) string {
	return `SELECT d.address, s.from_block, s.from_at, s.to_block, s.to_at FROM (` + payees + ` GROUP BY p.address) d
		LEFT JOIN scans s ON s.payee = d.address ORDER BY d.address`
}

func scanPayee(row scanner) (p Payee, err error) {
	var r BlockRange
	err = row.Scan(&p.Address, orZero(&r.From.Number), timeColumn{&r.From.Time}, orZero(&r.To.Number), timeColumn{&r.To.Time})
	if !r.To.Time.IsZero() {
		p.Scanned = &r
	}
	return p, err
}

// BeginScan moves the window, forgets what lies before it, and returns the payees of every watched host.
func (s Inflows) BeginScan(ctx context.Context, window BlockRange) (payees []Payee, err error) {
	text, err := json.Marshal(window)
	if err != nil {
		return nil, err
	}
	first := window.From
	err = s.write(ctx, func(t *tx) {
		t.exec(ctx, `DELETE FROM transfers WHERE payee IN (SELECT payee FROM scans) AND block < $1`, first.Number)
		t.exec(ctx, `DELETE FROM outflows WHERE block < $1`, first.Number)
		t.exec(ctx, `DELETE FROM scans WHERE to_block < $1`, first.Number)
		t.exec(ctx, `UPDATE scans SET from_block = $1, from_at = $2 WHERE from_block < $1`, first.Number, millis(first.Time))
		payees = txList(ctx, t, scanPayee, scansOf(declaredPayees+` WHERE e.due_at IS NOT NULL AND `+isCurrent))
		t.setSetting(ctx, windowSetting, string(text))
	})
	return payees, err
}

// SaveScan stores all the transfers to and from the payees in a range, and that it was scanned. A range
// that touches a payee's extends it, and a later one that leaves a gap replaces it. Saving twice changes nothing.
func (s Inflows) SaveScan(ctx context.Context, payees []string, scanned BlockRange, transfers, outflows []Transfer) error {
	const (
		takeFrom = `excluded.from_block > scans.to_block + 1 OR excluded.from_block < scans.from_block`
		takeTo   = `excluded.to_block > scans.to_block`
	)
	return s.write(ctx, func(t *tx) {
		for _, transfer := range transfers {
			t.exec(ctx, `INSERT INTO transfers (payee, block, tx_hash, log_index, payer, units) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
				transfer.Payee, transfer.Block, transfer.Transaction, transfer.LogIndex, transfer.Payer, transfer.Units)
		}
		for _, sent := range outflows {
			t.exec(ctx, `INSERT INTO outflows (payee, recipient, block) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, sent.Payer, sent.Payee, sent.Block)
		}
		for _, payee := range payees {
			t.exec(ctx, `INSERT INTO scans (payee, from_block, from_at, to_block, to_at) VALUES ($1, $2, $3, $4, $5)
				ON CONFLICT (payee) DO UPDATE SET
					from_block = CASE WHEN `+takeFrom+` THEN excluded.from_block ELSE scans.from_block END,
					from_at = CASE WHEN `+takeFrom+` THEN excluded.from_at ELSE scans.from_at END,
					to_block = CASE WHEN `+takeTo+` THEN excluded.to_block ELSE scans.to_block END,
					to_at = CASE WHEN `+takeTo+` THEN excluded.to_at ELSE scans.to_at END
				WHERE excluded.to_block + 1 >= scans.from_block`,
				payee, scanned.From.Number, millis(scanned.From.Time), scanned.To.Number, millis(scanned.To.Time))
		}
	})
}

// Of adds up what reached a host's payees, each within its own scanned range.
func (s Inflows) Of(ctx context.Context, endpointID int64) (inflow Inflow, err error) {
	if inflow.Payees, err = list(ctx, s.reader, scanPayee, scansOf(payeesOfHost), endpointID); err != nil || len(inflow.Payees) == 0 {
		return inflow, err
	}
	// A host is the same host over http and https.
	inflow.SharedWith, err = one(ctx, s.reader, column[int], `SELECT count(DISTINCT e.address_key) FROM payees p
		JOIN resources r ON r.id = p.resource_id JOIN endpoints e ON e.id = r.endpoint_id
		WHERE p.address IN (`+payeesOfHost+`) AND `+isCurrent+` AND e.address_key <> (SELECT address_key FROM endpoints WHERE id = $1)`, endpointID)
	if err != nil {
		return inflow, err
	}
	text, err := Settings(s).Get(ctx, windowSetting)
	if text == "" {
		return inflow, err
	}
	var window BlockRange
	if err := json.Unmarshal([]byte(text), &window); err != nil {
		return inflow, err
	}
	inflow.Scanned, inflow.Complete = coverage(inflow.Payees, window)

	return one(ctx, s.reader, func(row scanner) (Inflow, error) {
		err := row.Scan(orZero(&inflow.Units), orZero(&inflow.TopPayerUnits), orZero(&inflow.Transfers), &inflow.Payers)
		return inflow, err
	}, `SELECT CAST(sum(units) AS BIGINT), CAST(max(units) AS BIGINT), CAST(sum(n) AS BIGINT), count(*) FROM (
		SELECT sum(t.units) AS units, count(*) AS n FROM scans s JOIN transfers t ON t.payee = s.payee AND t.block BETWEEN s.from_block AND s.to_block
		WHERE s.payee IN (`+payeesOfHost+`) AND t.payer NOT IN (`+payeesOfHost+`) GROUP BY t.payer) by_payer`, endpointID)
}

// scanLag keeps an inflow complete while a scan catches up with the window that it has just moved.
const scanLag = time.Hour

func coverage(payees []Payee, window BlockRange) (span *BlockRange, complete bool) {
	complete = true
	for _, payee := range payees {
		r := payee.Scanned
		complete = complete && r != nil && r.From.Number <= window.From.Number && window.To.Time.Sub(r.To.Time) <= scanLag
		if r == nil {
			continue
		}
		if span == nil {
			span = new(*r)
		}
		if r.From.Number < span.From.Number {
			span.From = r.From
		}
		if r.To.Number > span.To.Number {
			span.To = r.To
		}
	}
	return span, complete
}
