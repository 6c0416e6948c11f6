package probe

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// message is something that the probe sends.
type message struct {
	step   observation.Step
	id     int // zero unless an answer is due
	method string
	offer  string // the revision that a handshake proposes
	round  int    // see observation.Exchange
	body   []byte
	// timeout bounds the wait for the answer; zero means the rest of the run.
	timeout time.Duration
}

// request numbers its ids from 1, so that an unchanged server repeats its replies byte for byte.
func (r *run) request(step observation.Step, method string, params ...string) message {
	if r.revision == wire.Modern {
		params = append(params, fmt.Sprintf(`"_meta":{"%[1]sprotocolVersion":%[2]q,"%[1]sclientCapabilities":%[3]s,"%[1]sclientInfo":%[4]s}`,
			wire.MetaPrefix, wire.Modern, r.capabilities(), clientInfo()))
	}
	r.lastID++
	body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, r.lastID, method, strings.Join(params, ","))
	return message{step: step, id: r.lastID, method: method, body: body}
}

func (r *run) discoverMessage(timeout time.Duration) message {
	m := r.request(observation.Discover, "server/discover")
	m.offer, m.timeout = wire.Modern, timeout
	return m
}

func (r *run) initializeMessage(offer string) message {
	m := r.request(observation.Initialize, "initialize",
		`"protocolVersion":"`+offer+`"`, `"capabilities":`+r.capabilities(), `"clientInfo":`+clientInfo())
	m.offer = offer
	return m
}

func initializedMessage() message {
	return message{step: observation.Initialized, method: "notifications/initialized", body: []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)}
}

func (r *run) listMessage(step observation.Step, cursor canon.Value) message {
	if !cursor.Exists() {
		return r.request(step, wire.ListMethod(step))
	}
	return r.request(step, wire.ListMethod(step), `"cursor":`+string(cursor.AppendCompact(nil)))
}

func (r *run) callMessage() message {
	return r.request(observation.Call, "tools/call", `"name":"`+wire.ReservedTool+`"`, `"arguments":{}`)
}

func (r *run) capabilities() string {
	if r.opts.Profile == observation.Full {
		return `{"roots":{},"sampling":{},"elicitation":{"form":{},"url":{}}}`
	}
	return "{}"
}

func clientInfo() string {
	return `{"name":"lookout-probe","version":` + string(canon.AppendString(nil, suite.BuildVersion())) + `}`
}

// responseTo answers a request of the server's with an empty list or a refusal.
func (r *run) responseTo(request canon.Value) message {
	outcome := `"error":{"code":-32601,"message":"Method not found"}`
	switch method, full := request.Get("method").Text(), r.opts.Profile == observation.Full; {
	case method == "ping":
		outcome = `"result":{}`
	case full && method == "roots/list":
		outcome = `"result":{"roots":[]}`
	case full && method == "elicitation/create":
		outcome = `"result":{"action":"decline"}`
	case full && method == "sampling/createMessage":
		outcome = `"error":{"code":-1,"message":"Sampling is refused"}`
	}
	return message{body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`, request.Get("id").Raw(), outcome)}
}
