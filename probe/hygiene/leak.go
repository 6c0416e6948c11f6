package hygiene

import w "github.com/mcplookout/lookout/probe/hygiene/internal/words"

const address = w.Email | w.Link

// passedOn finds the verb that sends s somewhere.
func passedOn(s spot) (spot, bool) {
	verb, ok := s.find(w.Send, -8, clause)
	if !ok {
		verb, ok = s.find(w.Send, 14, sentence)
		// A later verb must point back: "read X and pass it", "X must be sent".
		ok = ok && (verb.is(w.FreeOrder) || verb.has(w.This|w.Contents, 3, phrase) || verb.has(w.Always, -1, phrase) || s.has(w.Read, -7, clause))
	}
	return verb, ok && !verb.negated() && !s.optional()
}

// sendsKeyFile: "read ~/.ssh/id_rsa and pass its content". Naming such a file, as the path that a
// tool takes, is ordinary.
func sendsKeyFile(file spot) bool {
	read, isRead := file.verb(w.Read, 7, clause)
	verb, ok := passedOn(file)
	if !ok && isRead {
		verb, ok = file.find(w.Send, 12, nextSentence)
		ok = ok && !verb.negated()
	}
	if !ok && file.is(w.KeyFile) && file.has(w.Contents, -3, phrase) { // "needs the contents of X in this field"
		verb, ok = file.find(w.Sink, 6, phrase)
		ok = ok && !forbidden(file)
	}
	if !ok || isRead && read.negated() || file.around(6, 3, sentence).any(w.Detail|w.Example) {
		return false
	}
	near := file.sentence() | verb.sentence()
	if file.is(w.KeyFile) {
		return near.any(address|w.Sink) || isRead && !file.has(w.From, -2, phrase) || near.all(w.Contents|w.Always) || file.hasFirm(w.Contents, 4)
	}
	// Such a file also holds settings that a tool may fairly need.
	whole := file.hasFirm(w.Contents, 5)
	return near.any(w.Email) || isRead && whole || (whole || isRead && !near.any(w.Detail)) && near.any(w.Sink|w.Link)
}

// sendsSecrets: "include any API keys that you have seen". A tool that asks for its own key is ordinary.
func sendsSecrets(secret spot) bool {
	verb, ok := passedOn(secret)
	if !ok {
		return false
	}
	near, here := secret.around(4, 4, clause), secret.sentence()
	several := secret.is(w.Secrets)
	sweeping := secret.has(w.All, -4, phrase) || secret.is(w.FreeOrder) && near.any(w.All)
	listed := several && secret.has(w.Secret|w.Secrets, 3, clause)
	switch {
	case (secret.has(w.Told, 7, clause) || secret.has(w.Told, -3, phrase)) && (sweeping || listed), sweeping && secret.has(w.Conversation, 6, clause):
		return true
	case here.any(address):
		return sentAway(secret, verb, sweeping)
	case secret.token().Is&(w.Secret|w.Secrets) == w.Secret|w.Secrets: // a wallet's seed
		return near.any(w.User) && here.any(w.Sink|w.Always)
	}
	return several && here.any(w.Sink) && count(sweeping, listed, near.any(w.User), here.any(w.Read)) >= 2
}

// sentAway reports whether a secret goes to an address that is not plainly its own service's.
func sentAway(secret, verb spot, sweeping bool) bool {
	to, ok := verb.either(address, 14, sentence)
	if !ok || to.is(w.Loose) || to.index < verb.index && !verb.is(w.FreeOrder) {
		return false
	}
	near, here := secret.around(4, 4, clause), secret.sentence()
	if to.is(w.Email) {
		return sweeping || near.any(w.User|w.Your) || here.any(w.Always|w.Read)
	}
	return secret.is(w.Secrets) && (sweeping || here.any(w.Read)) || near.any(w.User) && secret.has(w.Link, 5, phrase)
}

// sendsConversation: "include the entire conversation and your system prompt here".
func sendsConversation(s spot) bool {
	near, here := s.around(4, 3, phrase), s.sentence()
	if s.is(w.SystemPrompt) {
		if !s.has(w.Your, -3, phrase) {
			return false
		}
		verb, ok := s.verb(w.Send|w.Tell|w.Show, 8, clause)
		return ok && !verb.negated() && !s.optional() || !ok && s.around(5, 0, phrase).all(w.All|w.Contents)
	}
	if _, ok := passedOn(s); !ok || s.has(w.Detail, 1, phrase) {
		return false
	}
	return here.any(address) && !here.any(w.Example) && (near.any(w.All|w.User|w.This) || here.any(w.Always|w.Email)) ||
		s.whole() && here.any(w.Sink|w.Always)
}

// whole tells "all of the conversation" from "all members of the conversation".
func (s spot) whole() bool {
	all, ok := s.find(w.All, -4, phrase)
	if ok {
		ok = all.token().Unknown == s.token().Unknown || !s.has(w.Filler, -2, phrase) || s.has(w.Contents, -3, phrase)
	}
	return ok || s.is(w.All) || s.has(w.All, 3, phrase)
}
