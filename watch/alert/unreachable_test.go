package alert

import (
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func TestAnOutagesAlertPassesOverAForgottenEndpoint(t *testing.T) {
	r := newRig(t)
	r.Watch(tides, testbed.TwoTools)
	id := r.Endpoint(tides).ID
	m, err := r.webhook.compose(t.Context(), store.Alert{EndpointID: id, At: r.Now(), Unreachable: []int64{id + 1, id}})
	if err != nil || len(m.Data.Endpoints) != 1 || m.Data.Endpoints[0].Ref != tides {
		t.Errorf("got %+v, %v", m, err)
	}
}
