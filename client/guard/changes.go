package guard

import (
	"encoding/json"
	"fmt"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/toolset"
)

const subscribe, acknowledged = "subscriptions/listen", "notifications/subscriptions/acknowledged"

func (k kind) notification() string { return "notifications/" + k.capability + "/list_changed" }
func (k kind) subscription() string { return k.capability + "ListChanged" }

// handshake returns the result of initialize or server/discover with the approved instructions. It
// promises list_changed for each list, which the guard sends even for a server that never would.
func (s *session) handshake(r *request, sent object) json.RawMessage {
	result := sent.only("protocolVersion", "supportedVersions", "capabilities", "serverInfo", "resultType", "ttlMs", "cacheScope", "_meta")
	instructions, compared := s.approval.Instructions(r.handshake, stringOf(sent["instructions"]))
	if instructions != "" {
		result["instructions"] = encode(instructions)
	}
	var withheld []json.RawMessage
	if compared != nil {
		withheld = append(withheld, compared)
	}
	s.keep(r.handshake, lock.InstructionsPart, withheld)

	if capabilities := objectOf(result["capabilities"]); capabilities != nil {
		for _, k := range kinds {
			if capability := objectOf(capabilities[k.capability]); capability != nil {
				s.notifies[k.capability] = string(capability["listChanged"]) == "true"
				capability["listChanged"] = encode(true)
				capabilities[k.capability] = encode(capability)
			}
		}
		result["capabilities"] = encode(capabilities)
	}
	s.initialized = s.initialized || r.handshake == toolset.Legacy
	return encode(result)
}

// notified takes note of a server's notification, and returns the params that the client gets.
func (s *session) notified(m message) json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lists {
		if m.method == l.notification() {
			l.epoch++
		}
	}
	if m.method != acknowledged {
		return m.params
	}
	params := objectOf(m.params)
	if r := s.pending[keyOf(objectOf(params["_meta"])[metaPrefix+"subscriptionId"])]; r != nil && r.asked != nil {
		return s.acknowledge(r, params)
	}
	return m.params
}

// acknowledge adds to a subscription the notifications that the guard sends.
func (s *session) acknowledge(r *request, params object) json.RawMessage {
	granted := objectOf(params["notifications"])
	if granted == nil {
		granted = object{}
	}
	for _, k := range kinds {
		if s.subscribes(r, k) {
			granted[k.subscription()] = encode(true)
		}
	}
	params["notifications"], r.granted = encode(granted), granted
	return encode(params)
}

func (s *session) subscribes(r *request, k kind) bool {
	_, has := s.notifies[k.capability]
	return has && string(r.asked[k.subscription()]) == "true"
}

func (r *request) subscriptionParams() object {
	return object{"_meta": encode(object{metaPrefix + "subscriptionId": r.id})}
}

// outlasts reports whether a subscription that the server ends stays open, for the guard's own promise.
func (s *session) outlasts(id []byte) bool {
	s.mu.Lock()
	r, ours := s.pending[keyOf(id)], false
	for _, k := range kinds {
		if r != nil && r.asked != nil && s.subscribes(r, k) {
			if ours = !s.notifies[k.capability]; !ours {
				break
			}
		}
	}
	var notice []byte
	if ours && r.granted == nil {
		notice = call(nil, acknowledged, s.acknowledge(r, r.subscriptionParams()))
	}
	s.mu.Unlock()
	s.toClient(notice)
	return ours
}

// reload follows a lock that was written. One that no longer approves the server closes its lists.
func (s *session) reload() {
	approval, err := lock.Approve(s.Places, s.LockPath, s.Launch)
	if err != nil {
		fmt.Fprintln(s.Log, "lookout: the guard now refuses every call:", err)
	}
	s.mu.Lock()
	s.approval, s.revoked = approval, err
	s.mu.Unlock()
	s.listsChanged()
}

// listsChanged has the client, and the guard, read each list again.
func (s *session) listsChanged() {
	var notices [][]byte
	s.mu.Lock()
	for _, k := range kinds {
		s.lists[k.part].epoch++
		if _, has := s.notifies[k.capability]; has && s.initialized {
			notices = append(notices, call(nil, k.notification(), nil))
		}
		for _, r := range s.pending {
			if string(r.granted[k.subscription()]) == "true" {
				notices = append(notices, call(nil, k.notification(), encode(r.subscriptionParams())))
			}
		}
	}
	s.mu.Unlock()
	for _, notice := range notices {
		s.toClient(notice)
	}
}
