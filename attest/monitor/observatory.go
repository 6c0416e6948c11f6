package monitor

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

const (
	publicLog      = "/log"
	privateLog     = "/log/private"
	checkpointPath = publicLog + "/checkpoint"
	keysPath       = "/.well-known/lookout-keys.json"
	maxAnswer      = 1 << 20
	maxCheckpoint  = 64 << 10
	// maxState has room for the largest of both, indented and escaped.
	maxState = 4 << 20
)

// observatory is the client of the public routes.
type observatory struct {
	base   string
	client *fetch.Client
}

// snapshot reads the checkpoints first: the other way round, a rotation in between would leave one
// signed by a key that the document does not list.
func (o observatory) snapshot(ctx context.Context) (Snapshot, error) {
	checkpoint, err := o.read(ctx, checkpointPath, maxCheckpoint)
	if err != nil {
		return Snapshot{}, err
	}
	private, err := o.get(ctx, privateLog+"/checkpoint", maxCheckpoint)
	if err != nil {
		return Snapshot{}, err
	}
	if private.Status/100 == 5 || private.Status == http.StatusTooManyRequests {
		return Snapshot{}, private.Err()
	}
	// A front that passes on only the public routes may refuse it in any way, or show a page of its own.
	if _, err := attest.UnverifiedCheckpoint(private.Body); err != nil || private.Err() != nil {
		private.Body = nil
	}
	text, err := o.read(ctx, keysPath, maxAnswer)
	if err != nil {
		return Snapshot{}, err
	}
	document, err := keys.ParseDocument(text)
	if err != nil {
		return Snapshot{}, fmt.Errorf("%s%s: %w", o.base, keysPath, err)
	}
	return Snapshot{Keys: document, Checkpoint: string(checkpoint), PrivateCheckpoint: string(private.Body)}, nil
}

func (o observatory) handovers(ctx context.Context) ([]ring.Handover, error) {
	response, err := o.get(ctx, "/log/handovers", maxAnswer)
	if err != nil || response.Status == http.StatusNotFound {
		return nil, err
	}
	var answer struct {
		Handovers []ring.Handover `json:"handovers"`
	}
	err = response.JSON(&answer)
	return answer.Handovers, err
}

func (o observatory) consistency(ctx context.Context, log string, from, to int64) (tlog.TreeProof, error) {
	var answer struct {
		Hashes tlog.TreeProof `json:"hashes"`
	}
	response, err := o.get(ctx, fmt.Sprintf("%s/consistency?from=%d&to=%d", log, from, to), maxAnswer)
	if err == nil {
		err = response.JSON(&answer)
	}
	if err != nil {
		return nil, fmt.Errorf("no consistency proof from size %d to %d: %w", from, to, err)
	}
	return answer.Hashes, nil
}

func (o observatory) read(ctx context.Context, path string, limit int64) ([]byte, error) {
	response, err := o.get(ctx, path, limit)
	if err != nil {
		return nil, err
	}
	if response.Status == http.StatusNotFound {
		return nil, fmt.Errorf("%w; give the address of a Lookout observatory", response.Err())
	}
	return response.Body, response.Err()
}

func (o observatory) get(ctx context.Context, path string, limit int64) (*fetch.Response, error) {
	// A cache's old copy would look like a rollback.
	header := http.Header{"Cache-Control": {"no-cache"}}
	return o.client.Do(ctx, fetch.Request{URL: o.base + path, Header: header, MaxBytes: limit})
}
