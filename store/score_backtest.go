package store

import "context"

// Backtest is the signed backtest of a quarter. There is no way to change or remove one.
type Backtest struct {
	// ID is that of its action.
	ID      int64
	Quarter string
	// Signed is read back without its Leaf.
	Signed Action
}

// AddBacktest stores a backtest and queues it for the log, in one transaction. A quarter has only one.
func (s Scores) AddBacktest(ctx context.Context, b Backtest) error {
	return s.write(ctx, func(t *tx) {
		t.exec(ctx, `INSERT INTO backtests (quarter, action_id) VALUES ($1, $2)`, b.Quarter, t.putAction(ctx, b.Signed))
	})
}

// Backtest returns that of a quarter, or for "" the latest, or ErrNotFound.
func (s Scores) Backtest(ctx context.Context, quarter string) (Backtest, error) {
	return one(ctx, s.reader, func(row scanner) (b Backtest, err error) {
		a := &b.Signed
		err = row.Scan(&b.ID, &b.Quarter, timeColumn{&a.At}, &a.PayloadType, &a.Payload, &a.KeyID, &a.Signature)
		return b, err
	}, `SELECT a.id, b.quarter, a.at, a.payload_type, a.payload, a.key_id, a.signature FROM backtests b JOIN actions a ON a.id = b.action_id
		WHERE $1 = '' OR b.quarter = $1 ORDER BY b.action_id DESC LIMIT 1`, storable(quarter))
}

// BacktestQuarters lists the quarters that have a backtest, newest first.
func (s Scores) BacktestQuarters(ctx context.Context) ([]string, error) {
	return list(ctx, s.reader, column[string], `SELECT quarter FROM backtests ORDER BY action_id DESC`)
}
