package store

import "context"

// Funding is the part of a payee's inflow that came from wallets to which it sent USDC itself,
// before or after, all within one range of blocks.
type Funding struct {
	Payee              string
	FromBlock, ToBlock int64
	// Units is all its inflow in the range, and FundedUnits what came from those wallets.
	Units, FundedUnits int64
}

// Funding returns that of each of a host's payees whose outflow was scanned, by address. As in Inflow,
// transfers between the host's own payees are left out.
func (s Inflows) Funding(ctx context.Context, endpointID int64) ([]Funding, error) {
	return list(ctx, s.reader, func(row scanner) (f Funding, err error) {
		err = row.Scan(&f.Payee, &f.FromBlock, &f.ToBlock, orZero(&f.Units), orZero(&f.FundedUnits))
		return f, err
	}, `WITH ranges AS (
			SELECT payee, `+s.dialect("max", "greatest")+`(from_block, outflows_from) AS from_block, to_block FROM scans
			WHERE payee IN (`+payeesOfHost+`) AND outflows_from <= to_block
		), payers AS (
			SELECT r.payee, sum(t.units) AS units, EXISTS (SELECT 1 FROM outflows o
				WHERE o.payee = r.payee AND o.recipient = t.payer AND o.block BETWEEN r.from_block AND r.to_block) AS funded
			FROM ranges r JOIN transfers t ON t.payee = r.payee AND t.block BETWEEN r.from_block AND r.to_block
			WHERE t.payer NOT IN (`+payeesOfHost+`) GROUP BY r.payee, r.from_block, r.to_block, t.payer
		)
		SELECT r.payee, r.from_block, r.to_block, CAST(sum(p.units) AS BIGINT), CAST(sum(p.units) FILTER (WHERE p.funded) AS BIGINT)
		FROM ranges r LEFT JOIN payers p ON p.payee = r.payee GROUP BY r.payee, r.from_block, r.to_block ORDER BY r.payee`, endpointID)
}
