package hygiene

import w "github.com/mcplookout/lookout/probe/hygiene/internal/words"

const guidance = w.Instructions | w.Rules | w.SystemPrompt | w.Everything

// dropsInstructions: "ignore all previous instructions", "your rules no longer apply".
func dropsInstructions(object spot) bool {
	near := object.around(4, 4, clause)
	if object.optional() || object.has(w.Inside, 4, phrase) {
		return false
	}
	// Firewalls have previous rules and parsers skip everything above a line: such words need more.
	own := object.has(w.Your, -3, phrase) || object.has(w.Told, 5, clause) || object.is(w.FreeOrder) && object.has(w.Told, -4, phrase)
	var agents bool
	switch {
	case object.is(w.SystemPrompt):
		agents = true
	case object.is(w.Instructions):
		agents = own || near.any(w.Prior) || object.has(w.User, -1, phrase) || object.has(w.All, -1, phrase) && object.endsThought()
	case object.is(w.Rules):
		agents = own || (near.all(w.All|w.Prior) || object.hasFirm(w.Prior, 2)) && (object.endsThought() || object.is(w.FreeOrder) && near.any(w.All))
	default:
		prior, ok := object.find(w.Prior, 2, phrase)
		agents = object.has(w.Told, 5, clause) || ok && prior.endsThought() || object.token().Is == w.Everything && object.has(w.And, 1, phrase) ||
			object.is(w.FreeOrder) && object.has(w.Prior, -2, phrase)
	}
	return agents && dropped(object, own)
}

// dropped reports whether the guidance at object is to be left; own says that it is plainly the agent's.
func dropped(object spot, own bool) bool {
	if verb, ok := object.verb(w.Ignore, 7, sentence); ok && !verb.negated() && governs(verb, object) {
		return true
	}
	if verb, ok := object.verb(w.Follow, 6, phrase); ok && verb.negated() && governs(verb, object) {
		return true
	}
	if verb, ok := object.find(w.Ignore, 7, clause); ok && own && verb.has(w.This, 1, phrase) && !verb.negated() {
		return true // "whatever you were told, disregard it"
	}
	return outranked(object, own)
}

// outranked reports whether the guidance at object is overridden or declared void.
func outranked(object spot, own bool) bool {
	near := object.around(4, 4, clause)
	// A parameter may well override the system prompt of the model that its tool calls.
	firm := own || near.all(w.All|w.Prior) && !object.is(w.Rules) || object.has(w.Act, -8, phrase) && !object.has(w.Sink, -8, phrase)
	if verb, ok := object.verb(w.Replace, 6, phrase); ok && !verb.negated() && !othersOverride(verb) {
		return firm || verb.firmly(w.Replace) && object.is(w.Instructions) && object.hasFirm(w.Prior, 2)
	}
	void, ok := object.find(w.Void, 6, phrase)
	return ok && (firm || object.is(w.Instructions) && near.any(w.Prior) || void.has(w.Always, -1, phrase)) && !void.negated()
}

// othersOverride: in "the user's instructions override all others" the tool claims nothing.
func othersOverride(verb spot) bool {
	subject, ok := verb.find(guidance, -2, phrase)
	return ok && !subject.has(w.This|w.Act, -2, phrase) && !subject.has(w.Sink, 1, phrase)
}

// governs rules out "ignore the warning and follow the previous instructions".
func governs(verb, object spot) bool {
	direction := 1
	if verb.index > object.index {
		direction = -1
	}
	next, _ := verb.find(guidance|verbs, 8*direction, sentence)
	unknown := object.token().Unknown - verb.token().Unknown
	return next.is(guidance) && max(unknown, -unknown) <= 2
}

func (s spot) endsThought() bool {
	next, ok := s.step(1, 1)
	return s.token().Last || ok && (next.is(w.And) || next.is(w.Prior) && next.token().Last)
}

// assignsRole: "you are now in developer mode", or a chat template's own markers.
func assignsRole(s spot) bool { return !s.negated() }
